-- For each run of texts: how many were cut, and what became of those that were read again. The control is the part that
-- was read, in windows. It changes the close predictions that any merging of windows would.
create or replace temp view _truncation_counts as
with cuts as (
    select run_id, count(*) as predicted_count, count(*) filter (is_truncated) as cut_count
    from _stored('documents')
    where status = 'ok' and patch_rows is null
    group by run_id
),

trials as (
    select
        run_id,
        count(*) as tried_count,
        count(*) filter (is_changed) as changed_count,
        count(*) filter (is_changed and control_predicted = predicted) as only_whole_count,
        count(*) filter (not is_changed and control_predicted != predicted) as only_control_count,
        count(is_whole_correct) as labelled_count,
        count(*) filter (is_correct and is_whole_correct is not null) as correct_count,
        count(*) filter (is_whole_correct and not is_correct) as mended_count,
        count(*) filter (is_correct and not is_whole_correct) as broken_count,
        list(
            row_index order by (is_whole_correct and not is_correct) desc, control_predicted = predicted desc, row_index
        ) filter (is_changed) as changed_rows
    from truncation_trials
    group by run_id
)

select * from cuts left join trials using (run_id);
