-- A swap that changed each of these documents' predictions. Counterparts come from our own lists, not from the corpus.
select distinct on (row_index, identity) row_index, identity as about, counterpart, swapped_predicted as predicted
from identity_swaps
where run_id = $run_id and row_index in $rows and is_changed
order by row_index, identity, counterpart
