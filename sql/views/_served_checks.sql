-- Only for runs that have served answers. One answer that differs, and is no close call, is seen.
create or replace temp view _served_checks as
select
    run_id,
    'served-mismatch' as kind,
    served_count as tested_count,
    1 / served_count as smallest_effect,
    format('{:,} of {:,} logged answers are this model''s', served_count - differing_count, served_count)
    || if(close_count > 0 and close_count = differing_count, ', and the others are close calls', '') as message
from _served_counts;
