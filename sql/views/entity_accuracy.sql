-- A token classifier's precision, recall and F1 over whole entities, by class. The row whose `class` is null is of all
-- entities together. `entity_count` counts the predicted ones, and the other columns only those of labelled documents.
create or replace temp view entity_accuracy as
with counts as (
    select
        run_id,
        class,
        count(*) filter (is_predicted) as entity_count,
        count(is_label) filter (is_predicted) as predicted_count,
        count(*) filter (is_label) as label_count,
        count(*) filter (is_predicted and is_label) as right_count
    from _stored('entities')
    group by run_id, rollup (class)
)

select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    counts.* exclude (run_id),
    right_count / nullif(predicted_count, 0) as "precision",
    right_count / nullif(label_count, 0) as recall,
    2 * right_count / nullif(predicted_count + label_count, 0) as f1
from counts
inner join runs using (run_id);
