-- Each class that was predicted for a labelled document, and whether that was right. A multi-label document can be
-- right in one class and wrong in another; a regression is neither.
create or replace temp macro _verdicts() as table
with predicted as (
    select run_id, row_index, runs.head, is_correct, label_classes, unnest(predicted_classes) as target
    from _documents()
    inner join runs using (run_id)
    where label is not null and runs.head != 'regression'
)

select
    run_id,
    row_index,
    target,
    if(head = 'question-answering', is_correct, list_contains(label_classes, target)) as is_right
from predicted;
