-- Each window's size and accuracy, and the share of its documents that each class is predicted for.
with documents as (
    select run_id, predicted_classes, is_correct from _documents() where run_id in $run_ids and status = 'ok'
)

select
    run_id,
    window_start,
    count(*) as doc_count,
    class,
    avg(list_contains(predicted_classes, class)::int) as rate,
    avg(is_correct::int) as accuracy
from documents
inner join runs using (run_id)
cross join unnest($classes) as asked (class)
group by all
order by window_start, class
