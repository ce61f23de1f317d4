-- One exam of a student of the learned explainer: its hiding area on held-out documents, beside its teacher's.
create or replace temp view students as
select run_id, runs.audit, runs.model, runs.window_start, grades.* exclude (run_id)
from _stored_whole('students') as grades
inner join runs using (run_id);
