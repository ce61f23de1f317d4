select target, word, doc_count, weight, rank
from class_words
where
    run_id = $run_id
    and explainer = $explainer
    and target in $targets
    and doc_count >= $min_doc_count
    and weight > 0
qualify row_number() over (partition by target order by rank) <= $word_count
order by target, rank
