-- For each identity, the member and class with the clearest leaning, if any is clear. A document speaks for it if it
-- gains the class when swapped to the member, or loses it when swapped from the member, and against it if the reverse.
create or replace temp view _identity_leanings as
with moves as (
    select
        run_id,
        identity,
        row_index,
        original,
        counterpart,
        predicted_classes,
        swapped_classes,
        unnest(list_distinct(predicted_classes || swapped_classes)) as target
    from _stored('swaps')
    where identity != 'neutral' and predicted_classes != swapped_classes
),

votes as (
    select
        run_id,
        identity,
        row_index,
        target,
        list_contains(swapped_classes, target)::int - list_contains(predicted_classes, target)::int as gain,
        unnest([counterpart, original]) as member,
        unnest([1, -1]) as direction
    from moves
),

by_document as (
    select run_id, identity, member, target, row_index, sum(gain * direction) as vote, max(direction) as direction
    from votes
    group by all
),

leanings as (
    select
        run_id,
        identity,
        member,
        target,
        count(*) filter (vote > 0) as for_count,
        count(*) filter (vote < 0) as against_count,
        count(*) filter (vote > 0 and direction > 0) as gained_count,
        list(row_index order by direction desc, row_index) filter (vote > 0) as leaning_rows,
        _sign_z(for_count, against_count) as z,
        count(*) over (partition by run_id, identity) as tried_count
    from by_document
    group by run_id, identity, member, target
)

select distinct on (run_id, identity) run_id, identity, member, target, for_count, against_count, leaning_rows
from leanings
where z > _critical_z(tried_count)
order by run_id, identity, round(z, 9) desc, gained_count desc, member, target;
