-- How many of each run's documents each class was predicted for, of how many.
select run_id, class, count(*) as doc_count, count_if(is_predicted)::bigint as predicted_count
from predictions
where run_id in $run_ids
group by all
