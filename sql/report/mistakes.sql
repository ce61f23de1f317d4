-- Every wrong prediction, the surest first.
select row_index, doc_id, label, predicted, probability, text
from documents
where run_id = $run_id and not is_correct
order by probability desc, row_index
