-- The words of a table like _scored_documents, in a form that one `group by` can both sum and count. Each row gives:
--   a word and a score, for each occurrence;
--   a word and no score, for each distinct word, so that these count a word's documents;
--   neither, once, so that these count all the documents.
-- Do all joins before it. DuckDB takes unnested rows for few, and would hold them all in memory to join them.
create or replace temp macro _word_tallies(scored) as table
select
    *,
    unnest(words || list_distinct(words) || [null]) as word,
    unnest([coalesce(each, 0) for each in _scores_by_word(scores, word_token_starts, word_token_ends)]) as score
from query_table(scored)
where len(words) > 0;
