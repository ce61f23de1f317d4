-- The commonest mix-ups of two classes.
select label, predicted, count(*) as cell_count
from documents
inner join runs using (run_id)
where run_id = $run_id and not is_correct and runs.head in ('single-label', 'one-logit')
group by all
order by cell_count desc, label, predicted
limit $cell_count
