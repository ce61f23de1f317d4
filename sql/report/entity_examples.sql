-- For each class: the surest entity that is not wrong, the surest one that is, and the least sure.
with scored as (
    select row_index, target, entity
    from token_scores
    where run_id = $run_id and explainer = $explainer and target in $targets and position = 0 and $sampled
),

candidates as (
    select
        target,
        {'row_index': row_index, 'entity': entity} as place,
        coalesce(not is_correct, false) as is_wrong,
        (probability, -row_index, -entity) as certainty
    from scored
    inner join (select * from entities where run_id = $run_id and $sampled) using (row_index, entity)
),

choices as (
    select
        target,
        unnest([1, 2, 3]) as turn,
        unnest([
            arg_max(place, certainty) filter (not is_wrong), arg_max(place, certainty) filter (is_wrong), arg_min(place, certainty)
        ]) as place
    from candidates
    group by target
)

select place.row_index, target, place.entity, turn
from (select place, target, min(turn) as turn from choices where place is not null group by all)
order by turn, target
limit $example_count
