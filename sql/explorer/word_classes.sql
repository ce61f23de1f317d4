select word, target, doc_count, score_sum / doc_count as mean_score, weight, rank
from class_words
where run_id = $run_id and explainer = $explainer and list_contains($words::varchar[], word)
order by list_position($words::varchar[], word), weight desc, target
