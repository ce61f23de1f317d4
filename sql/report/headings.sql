select row_index, doc_id, label, predicted, is_correct, probability, value, is_truncated, status, reason
from documents
where run_id = $run_id and list_contains($rows, row_index)
