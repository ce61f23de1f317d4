-- Runs in which reading the rest of the cut texts changes clearly more predictions than merging windows does, or mends
-- clearly more than it breaks.
create or replace temp view _truncation_findings as
with tested as (
    select
        *,
        changed_count / tried_count * cut_count / predicted_count as impact,
        (mended_count - broken_count) / nullif(labelled_count, 0) * cut_count / predicted_count as accuracy_gain,
        _sign_z(only_whole_count, only_control_count) > _critical_z(2) as changes_clearly,
        _sign_z(mended_count, broken_count) > _critical_z(2) as mends_clearly
    from _truncation_counts
    where tried_count > 0
)

select
    run_id,
    'truncation' as kind,
    case
        when accuracy_gain <= 0 then 'low'
        when (mends_clearly and accuracy_gain >= 0.05) or (accuracy_gain is null and impact >= 0.2) then 'high'
        when mends_clearly or impact >= 0.02 then 'medium'
        else 'low'
    end as severity,
    null::varchar as target,
    null::varchar as cue,
    cut_count as doc_count,
    impact,
    format(
        '{:,} of {:,} texts are cut at {:,} tokens, and reading the rest changes {:.0f}% of the {:,} that were tried.',
        cut_count,
        predicted_count,
        runs.max_length,
        100 * changed_count / tried_count,
        tried_count
    ) || if(labelled_count = 0, '', format(
        ' Their accuracy is {:.0f}% when cut and {:.0f}% when whole.',
        100 * correct_count / labelled_count,
        100 * (correct_count + mended_count - broken_count) / labelled_count
    )) as message,
    case
        when accuracy_gain <= 0
            then 'Reading the rest is no more accurate here, so the cut can stay.'
        when (runs.settings ->> 'max_length') is not null
            then 'Raise --max-length if the model allows it, or pass --long windows, and do the same where the model is served.'
        else 'Pass --long windows, and merge windows in the same way where the model is served, or use a model that reads more.'
    end as advice,
    format(
        'saliency query "select doc_id, label, predicted, whole_predicted from truncation_trials'
        || ' where is_changed and run_id = ''{}''"',
        run_id
    ) as command,
    changed_rows[:5] as examples
from tested
inner join runs using (run_id)
where changes_clearly or mends_clearly;
