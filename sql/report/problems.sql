-- A reason's details, which may quote the corpus, follow it in brackets.
select status, split_part(reason, ' (', 1) as reason, count(*) as row_count, min(row_index) as first_row
from documents
where run_id = $run_id and status != 'ok'
group by all
order by row_count desc, first_row
limit $reason_count
