select explainer, method, target, list(word order by rank) as words
from class_words
where run_id = $run_id and rank <= $word_count and weight > 0
group by all
order by explainer, target
