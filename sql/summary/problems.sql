-- Why rows were not explained. A reason's details, such as its file and line, follow it in brackets.
select status, count(*) as row_count, arg_min(reason, row_index) as example
from documents
where run_id = $run_id and status != 'ok'
group by status, split_part(reason, ' (', 1)
order by row_count desc, example
