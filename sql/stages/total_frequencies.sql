-- The shards' counts, added up. The rarest words are most of the table, and their IDF is close to an unseen word's.
select vocabulary, term, sum(doc_count)::bigint as doc_count
from read_parquet($files, hive_partitioning = false)
group by all
having vocabulary != 'words' or sum(doc_count) >= $least_word_count
order by vocabulary, term
