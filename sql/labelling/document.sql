select predicted, predicted_classes, late.scheduled
from _stored('documents')
left join _stored_whole('labels') as late using (run_id, row_index)
where run_id = $run_id and row_index = $row_index
