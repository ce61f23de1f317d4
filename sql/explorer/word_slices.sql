-- A word's mean score in the documents of each slice and class that hold it, for the largest slices of each column.
with cells as (
    select row_index, kept, trim(coalesce(meta[kept], '')) as slice, is_correct
    from documents
    cross join unnest($columns) as columns (kept)
    where run_id = $run_id
)

select
    kept,
    slice,
    target,
    count(distinct row_index) as doc_count,
    avg(score) as mean_score,
    avg(is_correct::int) as accuracy
from phrase_scores($words)
inner join cells using (row_index)
where run_id = $run_id and explainer = $explainer
group by kept, slice, target
qualify row_number() over (partition by kept order by doc_count desc, slice, target) <= 12
order by kept, slice, target
