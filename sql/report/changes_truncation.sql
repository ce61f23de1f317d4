-- What is predicted for each of these documents when all of it is read.
select row_index, null as about, whole_predicted as predicted
from truncation_trials
where run_id = $run_id and row_index in $rows
