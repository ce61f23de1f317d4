-- The shared documents that either side has a label for. A side without one is judged by the other's.
with judged as materialized (
    select
        run_id,
        row_index,
        is_correct,
        list_sort(string_split(lower(predicted), ', ')) as answer,
        if(is_correct is null, null, list_sort(string_split(lower(label), ', '))) as truth
    from _documents()
    where run_id in $run_ids
),

pairs as (
    select
        coalesce(baseline.is_correct, baseline.answer = run.truth) as was_right,
        coalesce(run.is_correct, run.answer = baseline.truth) as is_right
    from _compared_pairs as pairs
    inner join judged as run using (run_id, row_index)
    inner join judged as baseline on baseline_run_id = baseline.run_id and baseline_row_index = baseline.row_index
    where is_shared and coalesce(baseline.is_correct, run.is_correct) is not null
)

select
    count(*) as baseline_count,
    count(*) filter (was_right) as baseline_right_count,
    count(*) as count,
    count(*) filter (is_right) as right_count,
    count(*) filter (is_right and not was_right) as fixed_count,
    count(*) filter (was_right and not is_right) as broken_count
from pairs
