select row_index, target, explainer, max(patch_column) + 1 as column_count, list(score order by position) as scores
from token_scores
where run_id = $run_id and explainer in $explainers and row_index in $rows and not is_special
group by all
