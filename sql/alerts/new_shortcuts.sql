-- The cues that are not fair, and whose whole interval lies above a flip rate as it did in no run of the baseline.
-- No one was told of a cue while it was fair, so it is also new when it first becomes an artefact.
with tried as materialized (
    select run_id, target, word, verdict, flip_rate, insertion_count, ci_low from shortcuts
),

earlier as (
    select
        lower(target) as class,
        word,
        sum(flip_rate * insertion_count) / nullif(sum(insertion_count), 0) as earlier_rate,
        max(ci_low) as any_low,
        max(ci_low) filter (verdict != 'fair') as told_low
    from tried
    where list_contains($baseline_ids::varchar[], run_id)
    group by all
)

select own.target, own.word, own.verdict, own.flip_rate, own.insertion_count, earlier.earlier_rate
from tried as own
left join earlier on lower(own.target) = earlier.class and own.word = earlier.word
where
    own.run_id = $run_id
    and own.verdict != 'fair'
    and own.ci_low >= $flip_rate
    and coalesce(if(own.verdict = 'artefact', earlier.told_low, earlier.any_low), 0) < $flip_rate
order by own.verdict = 'artefact' desc, own.ci_low desc, own.target, own.word
