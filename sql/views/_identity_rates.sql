-- How often the swaps of each identity change a prediction, beside those of neutral words: a row for all its swaps, and
-- one for each member's, to it or from it. A document counts once, by the share of its swaps that changed it.
create or replace temp view _identity_rates as
with swaps as (
    select run_id, identity, row_index, weight, is_changed, unnest([null, original, counterpart]) as member
    from identity_swaps
),

by_document as (
    select run_id, identity, member, row_index, any_value(weight) as weight, avg(is_changed::int) as change
    from swaps
    where identity != 'neutral' or member is null
    group by all
),

rates as (
    select
        run_id,
        identity,
        member,
        count(*) as tried_count,
        sum(change) as change_sum,
        count(*) filter (change > 0) as changed_count,
        sum(weight) as holder_count,
        sum(weight * change) as affected_count,
        list(row_index order by change desc, row_index) filter (change > 0) as changed_rows
    from by_document
    group by all
)

select
    own.*,
    own.change_sum / own.tried_count as rate,
    coalesce(neutral.tried_count, 0) as neutral_count,
    neutral.change_sum / neutral.tried_count as neutral_rate,
    _excess_z(own.change_sum, own.tried_count, neutral.change_sum, neutral.tried_count) as z,
    -- The identities' tests and the members' each get half the chance of a false finding.
    _critical_z(2 * count(*) over (partition by run_id, own.member is null)) as critical_z
from rates as own
left join (select * from rates where identity = 'neutral') as neutral using (run_id)
where own.identity != 'neutral';
