-- `smallest_effect` is the share of the cut texts that must change, beyond those that merging does, to pass the test. With
-- c changes by merging alone, the sign test needs about z² + 2 z √(c / 2) more.
create or replace temp view _truncation_checks as
with needs as (
    select
        *,
        _critical_z(2) as z,
        ceil(z ^ 2 + 2 * z * sqrt(only_control_count / 2) + 1) / tried_count as needed_share
    from _truncation_counts
)

select
    run_id,
    'truncation' as kind,
    coalesce(tried_count, 0) as tested_count,
    if(needed_share <= 1, needed_share, null) as smallest_effect,
    case
        when cut_count = 0 then 'no text was cut'
        when tried_count is null then format('no trials on the cut texts ({:,})', cut_count)
        when needed_share > 1 then format('too few cut texts to tell ({:,})', tried_count)
        else format(
            '{:,} of {:,} cut texts read again: a change in {:.0f}% of them would have been seen',
            tried_count,
            cut_count,
            ceil(100 * needed_share)
        )
    end as message
from needs;
