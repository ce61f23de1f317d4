-- The slices of a table like _slice_rows that are large enough to test, with the errors in each and in the rest.
-- A frequent cue's sample is tested against all other rows, its other holders among them, which can only hide a gap.
create or replace temp macro _tested_slices(slice_rows) as table
with totals as (
    select run_id, count(*) as total, count(*) filter (not is_correct) as total_errors
    from _documents()
    where status = 'ok' and is_correct is not null
    group by run_id
),

counts as (
    select
        run_id,
        family,
        slice,
        count(*) as size,
        count(*) filter (not is_correct) as errors,
        sum(weight) as doc_count
    from query_table(slice_rows)
    group by all
)

-- Fewer than 10 rows can hardly show anything, and would only make the test stricter for the other slices.
select counts.*, total, total_errors, count(*) over (partition by run_id) as tried
from counts
inner join totals using (run_id)
inner join runs using (run_id)
where least(size, total - counts.doc_count) >= greatest(10, (runs.settings ->> 'min_doc_count')::bigint);
