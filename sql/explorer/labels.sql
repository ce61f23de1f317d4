-- The labels that came after the audit, those that overrule one of the corpus first.
select row_index, doc_id, own.label as earlier, late.label, predicted, count(*) over () as label_count
from _stored_whole('labels') as late
inner join _stored('documents') as own using (run_id, row_index)
where run_id = $run_id and own.label is distinct from late.label
order by own.label is null, row_index
limit 100
