select original, counterpart as "swapped for", count(*) as tried, count_if(is_changed)::bigint as changed
from identity_swaps
where run_id = $run_id and identity = $cue
group by all
order by changed desc, tried desc, original, counterpart
limit 20
