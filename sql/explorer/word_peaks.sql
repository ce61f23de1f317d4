select row_index, arg_max(target, score) as target, max(score) as top_score, count(*) over () as doc_count
from phrase_scores($words)
where run_id = $run_id and explainer = $explainer
group by row_index
order by top_score desc, row_index
limit 6
