with _scored_documents as not materialized (
    select * from main._scored_documents where run_id = $run_id and explainer = $explainer and $sampled
)

select target, word, wrong_count, right_count, wrong_score, right_score
from error_words()
where
    run_id = $run_id
    and explainer = $explainer
    and target in $targets
    and wrong_count >= least(2, $min_doc_count)
    and wrong_count + right_count >= $min_doc_count
    and wrong_score > 0
    and weight > 0
qualify
    row_number() over (partition by target order by rank) <= $word_count
    and weight >= max(weight) over (partition by target) / 10
order by target, rank
