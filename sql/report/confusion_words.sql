-- The view confusion_words has the same columns.
with _scored_documents as not materialized (
    select * from main._scored_documents where run_id = $run_id and explainer = $explainer and $sampled
),

common as (
    select word
    from class_words
    where run_id = $run_id and explainer = $explainer
    group by word
    having sum(doc_count) >= $min_doc_count
)

select label, predicted, word, doc_count
from _confusion_words()
semi join common using (word)
where
    run_id = $run_id
    and explainer = $explainer
    and label != predicted
    and doc_count >= least(2, $min_doc_count)
    and weight > 0
qualify row_number() over (partition by label, predicted order by rank) <= $word_count
order by label, predicted, rank
