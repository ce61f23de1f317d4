-- The classes that are most often predicted wrongly.
select target, count(*) as wrong_count
from _verdicts()
where run_id = $run_id and not is_right
group by all
order by wrong_count desc, target
limit $class_count
