-- These documents' entities, predicted or labelled, without their texts.
select row_index, entity, class, probability, is_predicted, is_label
from _stored('entities')
where run_id = $run_id and list_contains($rows, row_index)
order by row_index, entity
