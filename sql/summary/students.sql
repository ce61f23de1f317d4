-- The exams of the learned explainer's students, in the order in which they were sat.
select has_passed, message from students where run_id = $run_id order by attempt, has_passed;
