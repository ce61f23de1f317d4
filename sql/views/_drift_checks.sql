-- `smallest_effect` is the change in a class's rate that would pass the test four times in five, even for a rate of one
-- half and different texts. The test is two-sided, and shares its chance of a false finding with that of the words.
create or replace temp view _drift_checks as
with compared as (
    select
        run_id,
        count(*) as class_count,
        any_value(baseline_doc_count) as baseline_size,
        (_critical_z(4 * class_count) + 0.84) * sqrt(1 / baseline_size + 1 / any_value(doc_count)) / 2 as change
    from _stored_whole('drift')
    where word is null and target is not null
    group by run_id
)

select
    run_id,
    'drift' as kind,
    coalesce(class_count, 0) as tested_count,
    if(change < 1, change, null) as smallest_effect,
    case
        when class_count is null then 'not compared with an earlier run'
        when change >= 1 then 'too few documents to tell'
        else format(
            'against {:,} earlier documents: a change of {:.0f} points in a class''s rate would have been seen',
            baseline_size,
            ceil(100 * change)
        )
    end as message
from runs
left join compared using (run_id);
