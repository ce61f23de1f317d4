-- The stored steps of the games, or results of the metrics. `label` is the verdict that the label, late or not, calls for.
create or replace temp macro _cases(name) as table
select cases.* replace (
    case
        when late.label is null then cases.label
        when runs.head = 'multi-label' then if(list_contains(late.label_classes, target), target, 'not ' || target)
        else coalesce(late.answer, late.label_classes[1])
    end as label
)
from _targeted(name) as cases
inner join runs using (run_id)
left join _stored_whole('labels') as late using (run_id, row_index);
