-- The mean score of each patch, over the images in which a class was explained.
select
    target,
    regexp_extract(token, 'r(\d+)', 1)::int as patch_row,
    regexp_extract(token, 'c(\d+)', 1)::int as patch_column,
    doc_count,
    score_sum / doc_count as score
from class_tokens
where run_id = $run_id and explainer = $explainer and target in $targets and doc_count >= $min_doc_count
order by all
