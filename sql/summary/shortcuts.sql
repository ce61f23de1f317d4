-- Each class's first words that have flipped a prediction and are not accepted, strongest class first.
select *, max(ci_low) over (partition by target) as strongest
from shortcuts
where run_id = $run_id and not is_accepted and (flip_rate > 0 or removal_rate > 0)
qualify row_number() over (partition by target order by rank) <= $word_count
order by strongest desc, target, rank
