-- The rows on which both models try a cue. Hosts are drawn anew, so that the luck which made it a finding plays no part.
with held as (
    select row_index, phrases from _stored('cues') where run_id = $run_id and cue = $number
),

drawn as (
    select
        row_index,
        md5($seed || ':check:' || row_index) as draw,
        row_index in (select row_index from held where row_index is not null) as is_holder,
        list_contains(current_classes, $target)::int + list_contains(candidate_classes, $target)::int as vote_count
    from _gate_rows
)

select
    coalesce(min_by(row_index, draw, $most) filter (vote_count = 0 and not is_holder), []) as hosts,
    coalesce(min_by(row_index, draw, $most) filter (vote_count = 2 and is_holder), []) as agreed_holders,
    coalesce(min_by(row_index, draw, $most) filter (is_holder), []) as holders,
    (select coalesce(any_value(phrases), []) from held) as typed
from drawn
