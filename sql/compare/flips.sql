-- How many shared documents each class gained and lost.
with predicted as materialized (
    select run_id, row_index, coalesce(($class_names::json::map(varchar, varchar))[class], class) as target
    from predictions
    where run_id in $run_ids and is_predicted
),

votes as (
    select pairs.run_id, pairs.row_index, predicted.target, 1 as vote
    from _compared_pairs as pairs
    inner join predicted using (run_id, row_index)
    where pairs.is_shared and pairs.is_changed
    union all
    select pairs.run_id, pairs.row_index, predicted.target, -1 as vote
    from _compared_pairs as pairs
    inner join predicted on pairs.baseline_run_id = predicted.run_id and pairs.baseline_row_index = predicted.row_index
    where pairs.is_shared and pairs.is_changed
)

select target, count(*) filter (move > 0) as gained_count, count(*) filter (move < 0) as lost_count
from (select run_id, row_index, target, sum(vote) as move from votes group by all)
group by target
