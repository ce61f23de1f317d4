-- The stored plan of the cues' trials, with what late labels say of its documents. A number is no class's label.
create or replace temp macro _planned_cues() as table
select cues.* replace (
    if(late.label is null or runs.head = 'regression', cues.is_label, list_contains(late.label_classes, target)) as is_label
)
from _stored('cues') as cues
inner join runs using (run_id)
left join _stored_whole('labels') as late using (run_id, row_index);
