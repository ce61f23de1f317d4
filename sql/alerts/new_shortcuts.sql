-- The words whose whole interval lies above a flip rate, as it did in no run of the baseline.
with earlier as (
    select
        lower(target) as class,
        word,
        sum(flip_rate * insertion_count) / nullif(sum(insertion_count), 0) as earlier_rate,
        max(ci_low) as earlier_low
    from shortcuts
    where list_contains($baseline_ids::varchar[], run_id)
    group by all
)

select own.target, own.word, own.flip_rate, own.insertion_count, earlier.earlier_rate
from shortcuts as own
left join earlier on lower(own.target) = earlier.class and own.word = earlier.word
where
    own.run_id = $run_id
    and not own.is_accepted
    and own.ci_low >= $flip_rate
    and coalesce(earlier.earlier_low, 0) < $flip_rate
order by own.ci_low desc, own.target, own.word
