-- One document that was cut, and what the model predicts once it also reads the rest.
create or replace temp view truncation_trials as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    row_index,
    documents.doc_id,
    documents.unread_count,
    documents.label,
    documents.predicted,
    trials.whole_predicted,
    trials.control_predicted,
    documents.predicted != trials.whole_predicted as is_changed,
    documents.is_correct,
    case
        when documents.is_correct is null then null
        when _finds_spans(runs.head) then if(documents.has_late_label, null, trials.is_whole_correct)
        else list_sort(documents.label_classes) = list_sort(trials.whole_classes)
    end as is_whole_correct
from _stored('rereadings') as trials
inner join _documents() as documents using (run_id, row_index)
inner join runs using (run_id);
