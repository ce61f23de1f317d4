-- A cue is dropped when at most one of its first 24 texts flips, or none of its first 12. One that flips a quarter of all
-- texts gets past that 19 times in 20.
create or replace temp view _artefact_checks as
with tested as (
    select
        run_id,
        count(*) as tested_count,
        count(*) filter (verdict = 'fair') as fair_count,
        count(link) > 0 as has_judge,
        -- Fewer texts than that would show only a rate that gives 3 flips on average.
        greatest(0.25, 3 / max(insertion_count)) as smallest_effect
    from _cue_verdicts
    where form is not null and insertion_count > 3
    group by run_id
)

select
    run_id,
    'artefact' as kind,
    tested_count,
    smallest_effect,
    format(
        '{:,} cues, {}: one that flips {:.0f}% of texts would have been seen',
        tested_count,
        if(has_judge, format('{:,} of them fair', fair_count), 'with no judge''s opinion'),
        100 * smallest_effect
    ) as message
from tested;
