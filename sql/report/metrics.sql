select explainer, method, metric, basis, doc_count, value, ci_low, ci_high
from metrics
where run_id = $run_id
order by metric, explainer
