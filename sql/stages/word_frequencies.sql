-- The words that are in enough documents to be named, each with its share of all the words.
create temp table word_frequencies as
with occurrences as (
    select row_index, unnest(words) as word
    from _stored('documents')
    where status = 'ok' and md5_number_lower($seed || ':' || row_index) / 2 ^ 64 <= $share
)

select word, count(distinct row_index) as doc_count, count(*) / (select count(*) from occurrences) as frequency
from occurrences
group by word
having doc_count >= $min_doc_count * $share
