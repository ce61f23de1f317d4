select explainer, k, shared_count, overlap
from token_overlap
where run_id = $run_id and explainer in $explainers
order by explainer, k
