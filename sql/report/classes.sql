-- The classes that are most often predicted, and how their predictions stand against the labels.
with predicted as (
    select unnest(predicted_classes) as class from _stored('documents') where run_id = $run_id and status = 'ok'
),

labelled as (
    select unnest(label_classes) as class from _documents() where run_id = $run_id and status = 'ok'
),

judged as (
    select target as class, count(*) filter (is_right) as right_count, count(*) filter (not is_right) as wrong_count
    from _verdicts()
    where run_id = $run_id
    group by all
)

select
    class,
    coalesce(predicted_count, 0) as doc_count,
    label_count,
    coalesce(wrong_count, 0) as wrong_count,
    right_count / nullif(right_count + wrong_count, 0) as precision,
    coalesce(right_count, 0) / label_count as recall,
    count(*) over () as class_count
from (select class, count(*) as predicted_count from predicted group by all)
full join (select class, count(*) as label_count from labelled group by all) using (class)
left join judged using (class)
order by doc_count desc, class
limit $class_count
