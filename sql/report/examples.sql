-- For each class: the surest prediction that is not wrong, the surest one that is, and the least sure.
with scored as (
    select row_index, target
    from token_scores
    where run_id = $run_id and explainer = $explainer and target in $targets and position = 0 and $sampled
),

candidates as (
    select
        row_index,
        target,
        coalesce(not is_correct, false) as is_wrong,
        {'certainty': coalesce(probability, if(target like 'low%', -value, value), 0), 'first': -row_index} as certainty
    from scored
    inner join (select * from documents where run_id = $run_id and $sampled) using (row_index)
),

choices as (
    select
        target,
        unnest([1, 2, 3]) as turn,
        unnest([
            arg_max(row_index, certainty) filter (not is_wrong),
            arg_max(row_index, certainty) filter (is_wrong),
            arg_min(row_index, certainty)
        ]) as row_index
    from candidates
    group by target
)

select row_index, target, null::integer as entity, turn
from (select row_index, target, min(turn) as turn from choices where row_index is not null group by all)
order by row_number() over (partition by turn order by target), turn
limit $example_count
