select
    row_index,
    given,
    matches.label,
    matches.label_classes,
    predicted,
    predicted_classes,
    late.scheduled,
    corpus.text_pair as context
from _matches as matches
anti join _ambiguous using (id)
inner join _stored_whole('corpus') as corpus using (part_id, part_row)
left join _stored_whole('labels') as late using (run_id, row_index)
where run_id = $run_id
order by row_index, id
