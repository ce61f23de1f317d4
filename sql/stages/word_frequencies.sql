-- The words that are in enough documents to be named, each with its share of all the words.
create temp table word_frequencies as
with drawn as not materialized (
    select words
    from _stored('documents')
    where status = 'ok' and md5_number_lower($seed || ':' || row_index) / 2 ^ 64 <= $share
),

holders as (
    select word, count(*) as doc_count from (select unnest(list_distinct(words)) as word from drawn) group by word
),

occurrences as (
    select word, count(*) / sum(count(*)) over () as frequency from (select unnest(words) as word from drawn) group by word
)

select word, doc_count, frequency
from holders
inner join occurrences using (word)
where doc_count >= $min_doc_count * $share
