-- The documents whose prediction changed, the surest reversals first.
with surest as materialized (
    select * exclude (token_count, is_shared, is_changed)
    from _compared_pairs
    where is_shared and is_changed
    order by baseline_probability + probability desc nulls last, run_id, row_index
    limit $top
)

select surest.*, documents.doc_id, coalesce(documents.text, documents.image) as text
from surest
inner join documents using (run_id, row_index)
where documents.run_id in $run_ids
order by surest.baseline_probability + surest.probability desc nulls last, run_id, row_index
