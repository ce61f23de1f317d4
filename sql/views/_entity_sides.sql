-- The sum of an entity's scores in its own tokens, and in its context. A side that speaks against it counts as 0.
create or replace temp view _entity_sides as
with sums as (
    select
        scored.run_id,
        scored.explainer,
        scored.method,
        scored.target,
        scored.row_index,
        scored.entity,
        list_sum(scores[found.token_start + 1:found.token_end]) as own_sum,
        list_sum(list_filter(scores, lambda score, position: not token_is_special[position])) as whole_sum
    from _scored_documents as scored
    inner join _stored('entities') as found
        on scored.run_id = found.run_id and scored.row_index = found.row_index and scored.entity = found.entity
)

select * exclude (own_sum, whole_sum), greatest(own_sum, 0) as own, greatest(whole_sum - own_sum, 0) as context
from sums;
