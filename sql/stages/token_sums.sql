-- What class_tokens needs of some shards, so that a run can be queried without its token rows.
with scored as (
    select
        target,
        scores,
        entity is not distinct from first_entity as is_counted,
        list_transform(token_ids, lambda id, position: if(token_is_special[position], null, id)) as ids
    from _scored_documents
    left join _entity_counts using (run_id, explainer, target, row_index)
    where explainer = $explainer
),

-- A document counts at a token's first place in it, and for the first entity of a class.
-- count(distinct) would take longer than all the rest.
occurrences as (
    select
        target,
        is_counted,
        unnest(ids) as token_id,
        unnest(scores) as score,
        unnest(list_transform(ids, lambda id, position: list_position(ids, id) = position)) as is_first
    from scored
),

sums as (
    select target, token_id, count_if(is_first and is_counted) as doc_count, sum(score) as score_sum
    from occurrences
    where token_id is not null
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
