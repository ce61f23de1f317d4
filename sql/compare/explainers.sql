-- The explainers that scored words, and in which runs.
select explainer, list(distinct run_id) as run_ids
from query_table($shares)
where run_id in $run_ids
group by explainer
order by explainer
