select explainer, method, target, coalesce(list(word order by rank) filter (weight > 0), []) as words
from class_words
where run_id = $run_id and rank <= $word_count
group by all
order by explainer, target
