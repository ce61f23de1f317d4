-- Only those that the audit could read.
select row_index, image_bytes
from images
semi join (from _stored('documents') where status = 'ok') using (run_id, row_index)
where run_id = $run_id and list_contains($rows, row_index)
