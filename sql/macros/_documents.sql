-- The stored documents, with the labels that came later in place of their own. Labels are read from here alone.
create or replace temp macro _documents() as table
select
    documents.* replace (
        coalesce(late.label, documents.label) as label,
        coalesce(late.label_classes, documents.label_classes) as label_classes,
        if(late.label is null, documents.is_correct, late.is_correct) as is_correct
    ),
    late.label is not null as has_late_label
from _stored('documents') as documents
left join _stored_whole('labels') as late using (run_id, row_index);
