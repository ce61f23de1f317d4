-- What class_tokens needs of some shards, so that a run can be queried without its token rows.
with occurrences as (
    select target, row_index, unnest(token_ids) as token_id, unnest(token_is_special) as is_special, unnest(scores) as score
    from _scored_documents
    where explainer = $explainer
),

sums as (
    select target, token_id, count(distinct row_index) as doc_count, sum(score) as score_sum
    from occurrences
    where not is_special
    group by all
),

-- Apart, so that no strings go through the join of scores and documents.
spellings as (
    select token_id, any_value(token) as token
    from (select unnest(token_ids) as token_id, unnest(tokens) as token from _stored('documents'))
    group by all
)

select sums.*, spellings.token
from sums
inner join spellings using (token_id)
