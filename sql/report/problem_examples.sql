select row_index, doc_id, label, predicted, probability, text
from documents
where run_id = $run_id and row_index in $rows
order by list_position($rows, row_index)
