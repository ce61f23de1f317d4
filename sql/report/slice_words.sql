with _scored_documents as not materialized (
    select * from main._scored_documents where run_id = $run_id and explainer = $explainer and $sampled
),

largest_slices as (
    select [meta[$kept]] as slice_key
    from documents
    where run_id = $run_id and status = 'ok'
    group by all
    order by count(*) desc, slice_key
    limit $slice_count
)

select slice, target, min_by(word, (-weight, word), $word_count) as words
from class_words_by_column($kept)
where
    run_id = $run_id
    and explainer = $explainer
    and target in $targets
    and [slice] in (from largest_slices)
    and (target, word) in (
        select (target, word) from _class_shares
        where run_id = $run_id and explainer = $explainer and doc_count >= $min_doc_count
    )
    and weight > 0
group by all
order by all
