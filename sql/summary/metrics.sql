select explainer, method, metric, doc_count, value
from metrics
where run_id = $run_id and metric not in ('hiding_auc', 'revealing_auc')
order by method = 'random', explainer, metric
