-- The start of documents that have no scores to show.
select row_index, concat_ws(' ', text, text_pair)[:$length] as text
from documents
where run_id = $run_id and list_contains($rows, row_index)
