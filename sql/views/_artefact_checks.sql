-- A cue is dropped when none of its first 12 texts flips, or at most two of its first 24. One that flips a quarter of all
-- texts gets past that 9 times in 10. To stand out from random words, it also needs about z² more flips than they have.
create or replace temp view _artefact_checks as
with hosts as (
    select run_id, count(*) / count(distinct target) as host_count from _stored('cues') where action = 'host' group by run_id
),

tested as materialized (
    select
        run_id,
        count(*) as tested_count,
        count(*) filter (verdict = 'fair') as fair_count,
        count(link) > 0 as has_judge,
        -- The judge can tip only a cue that moves predictions. Without it, fair words also use up the others' trials.
        count(*) filter (verdict = 'unsure' and link is null and moves) as moving_count,
        if(has_judge, moving_count, count(*) filter (verdict = 'unsure')) as unjudged_count,
        avg(neutral_flip_rate) as neutral_rate
    from _cue_verdicts
    where effect is not null
    group by run_id
),

needs as (
    select *, greatest(0.25, neutral_rate + _critical_z(tested_count) ^ 2 / host_count) as needed
    from tested
    inner join hosts using (run_id)
)

select
    run_id,
    'artefact' as kind,
    tested_count,
    if(needed <= 1, needed, null) as smallest_effect,
    format(
        '{:,} salient {}, {}: {}',
        tested_count,
        if(tested_count = 1, 'cue', 'cues'),
        if(has_judge, format('{:,} of them fair', fair_count), 'with no judge''s opinion'),
        if(needed <= 1, format('one that flips {:.0f}% of texts would have been seen', 100 * needed), 'too few texts to tell')
    ) as message
from needs

union all

select run_id, 'judge', 0, null, format('no judge''s opinion on {:,} of them', unjudged_count)
from tested
where unjudged_count > 0

union all

select run_id, 'artefact', 0, null, 'does not apply to entities' from runs where head = 'token-classification'

union all

select run_id, 'artefact', 0, null, 'every text is predicted as ' || any_value(target)
from _stored('cues')
where cue is not null and run_id not in (select run_id from hosts) and run_id in (select run_id from _stored('evidence'))
group by run_id;
