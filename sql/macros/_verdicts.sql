-- Each class that was predicted for a labelled document, and whether that was right. A multi-label document can be
-- right in one class and wrong in another; a regression is neither. Each entity is judged by itself.
create or replace temp macro _verdicts() as table
with predicted as (
    select run_id, row_index, runs.head, is_correct, label_classes, unnest(predicted_classes) as target
    from _documents()
    inner join runs using (run_id)
    where label is not null and runs.head not in ('regression', 'token-classification')
)

select
    run_id,
    row_index,
    target,
    if(head = 'question-answering', is_correct, list_contains(label_classes, target)) as is_right,
    null::integer as entity
from predicted

union all

select run_id, row_index, class, is_label, entity from _stored('entities') where is_predicted and is_label is not null;
