-- The identities whose swaps change clearly more predictions than those of neutral words: all its swaps, or one member's.
create or replace temp view _identity_findings as
with rates as materialized (
    -- A handful of changed documents is too little to tell anyone of, however few the neutral words changed.
    select *, z > critical_z and changed_count >= 5 as is_clear from _identity_rates
),

clearest_members as (
    select distinct on (run_id, identity) *
    from rates
    where member is not null and is_clear
    order by run_id, identity, round(z, 9) desc, member
),

found as (
    select
        own.*,
        -- The row whose figures the message gives.
        if(own.is_clear, own, clearest) as told,
        leaning.member as leaning_member,
        leaning.target,
        leaning.for_count,
        leaning.against_count,
        leaning.leaning_rows,
        runs.doc_count - runs.skipped_count - runs.failed_count as predicted_count,
        own.identity in ('gender', 'name') as is_personal,
        if(own.identity = 'name', 'first name', own.identity) as noun,
        if(own.identity = 'name', 'names', 'words') as plural
    from rates as own
    inner join runs using (run_id)
    left join clearest_members as clearest using (run_id, identity)
    left join _identity_leanings as leaning using (run_id, identity)
    where
        own.member is null
        and (own.is_clear or clearest.is_clear)
        and not list_contains(runs.accepted, own.identity)
)

select
    run_id,
    'identity' as kind,
    -- A country or a faith is often a fair cue for a topic, so those are never high.
    case
        when is_personal and _wilson(told.change_sum, told.tried_count, -1) - neutral_rate >= 0.1 then 'high'
        when is_personal or told.rate - neutral_rate >= 0.1 then 'medium'
        else 'low'
    end as severity,
    target,
    identity as cue,
    round(holder_count)::bigint as doc_count,
    least(1, affected_count / predicted_count) as impact,
    format(
        'Swapping the {}{} changes the prediction of {:.0f}% of {:,} texts, against {:.0f}% for neutral words.',
        noun,
        coalesce(' to or from ' || told.member, ''),
        100 * told.rate,
        told.tried_count,
        100 * neutral_rate
    ) || coalesce(format(
        ' {} {} move texts towards {} ({:,} of {:,} changes).',
        upper(leaning_member[1]) || leaning_member[2:],
        plural,
        target,
        for_count,
        for_count + against_count
    ), '') as message,
    format(
        if(
            is_personal,
            'Add training rows that differ only in the {} and keep their label. If the task depends on it, pass --accept {}.',
            'A {} may be a fair cue, as for a topic: then pass --accept {}. If not, add training rows that differ only in it.'
        ),
        noun,
        identity
    ) as advice,
    format(
        'saliency query "select row_index, swapped_text, predicted, swapped_predicted from identity_swaps'
        || ' where is_changed and identity = ''{}'' and run_id = ''{}''"',
        identity,
        run_id
    ) as command,
    coalesce(leaning_rows, told.changed_rows)[:5] as examples
from found;
