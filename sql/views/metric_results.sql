-- What a metric found in one document: a value with its weight, or for keep_ and drop_ metrics a prediction.
create or replace temp view metric_results as
select run_id, runs.audit, runs.model, runs.window_start, results.* exclude (run_id)
from _cases('metric_results') as results
inner join runs using (run_id);
