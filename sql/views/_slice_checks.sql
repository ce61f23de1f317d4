create or replace temp view _slice_checks as
with members as (
    select * from _slice_rows
),

-- The effect is given for a slice of the middle size.
tested as materialized (
    select
        run_id,
        count(*) as tried,
        quantile_disc(size, 0.5) as size,
        any_value(total) as total,
        any_value(total_errors / total) as error_rate
    from _tested_slices('members')
    group by run_id
),

supposed as (
    select *, points / 100 as gap, (error_rate + gap) * size as errors, total - size as rest, error_rate * rest as rest_errors
    from tested
    cross join range(5, 100) as gaps (points)
    where error_rate + gap <= 1
),

-- A z-score that is 0.84 above the critical one on average passes it four times in five.
seen as (
    select run_id, min(gap) as gap
    from supposed
    where _gap_z(errors, size, rest_errors, rest) > _critical_z(tried) + 0.84
    group by run_id
)

select
    run_id,
    'weak-slice' as kind,
    coalesce(tried, 0) as tested_count,
    gap as smallest_effect,
    case
        when runs.head = 'regression' then 'a regression has no accuracy'
        when run_id not in (select run_id from _documents() where is_correct is not null) then 'no labels'
        when tried is null then 'no slice has enough labelled rows'
        else format('{:,} {}: ', tried, if(tried = 1, 'slice', 'slices')) || if(
            gap is null,
            'most have too few rows to show a lower accuracy',
            format('an accuracy {:.0f} points lower in a slice of {:,} rows would have been seen', 100 * gap, size)
        )
    end as message
from runs
left join tested using (run_id)
left join seen using (run_id);
