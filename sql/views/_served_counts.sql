-- For each run with served answers: how many differ from the audited model's, and how often each side is right.
create or replace temp view _served_counts as
select
    run_id,
    count(*) as served_count,
    count(*) filter (differs) as differing_count,
    count(*) filter (is_close_call) as close_count,
    count(is_correct) as labelled_count,
    avg(is_served_correct::int) as served_accuracy,
    avg(is_correct::int) as own_accuracy,
    min_by(row_index, (is_close_call, is_served_correct is not false, -probability, row_index), 5) filter (differs) as examples
from _served_rows
group by run_id;
