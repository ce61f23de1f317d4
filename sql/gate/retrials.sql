-- How many documents each retrial flips in each model. An identity also has a row for the swaps of each of its members.
with trials as (
    select
        number,
        row_index,
        unnest(list_prepend(null, members)) as member,
        own.classes as current_after,
        _renamed(other.classes) as candidate_after
    from current_retrials as own
    inner join candidate_retrials as other using (number, row_index, members)
),

documents as (
    select
        number,
        member,
        bool_or(
            coalesce(list_contains(current_after, target) != list_contains(current_classes, target), false)
            or (target is null and list_sort(current_after) != current_classes)
        ) as flips_current,
        bool_or(
            coalesce(list_contains(candidate_after, target) != list_contains(candidate_classes, target), false)
            or (target is null and candidate_after != candidate_classes)
        ) as flips_candidate
    from trials
    inner join (select unnest($numbers::int[]) as number, unnest($targets::varchar[]) as target) using (number)
    inner join _gate_rows using (row_index)
    where current_classes is not null and candidate_classes is not null
    group by number, member, row_index
)

select
    number,
    member,
    count(*) as tried_count,
    count(*) filter (flips_current) as current_count,
    count(*) filter (flips_candidate) as candidate_count,
    count(*) filter (flips_current and flips_candidate) as both_count
from documents
group by number, member
having member is null or tried_count >= $least
order by number, member nulls first
