-- The slices in which the accuracy is at least 5 points lower than in the rest, and by more than chance.
create or replace temp view _slice_findings as
with members as materialized (
    select * from _slice_rows
),

tested as (
    select
        *,
        1 - errors / size as accuracy,
        least(1, 1 - (total_errors - doc_count * errors / size) / (total - doc_count)) as rest_accuracy,
        _gap_z(errors, size, total_errors - errors, total - size) as z,
        family = 'cue' and (run_id, slice) in (select run_id, word from _cue_verdicts where verdict = 'artefact') as is_artefact
    from _tested_slices('members')
),

-- Artefacts come first, so that a slice which only holds their rows is not reported beside them. With mixed-up classes
-- accuracy means nothing.
weak as materialized (
    select *, row_number() over (partition by run_id order by is_artefact desc, round(z, 9) desc, family, slice) as place
    from tested
    where z > _critical_z(tried) and round(rest_accuracy - accuracy, 9) >= 0.05
        and run_id not in (select run_id from _label_mixups)
),

-- Each row belongs to the first weak slice that holds it.
owners as (
    select run_id, row_index, is_correct, probability, min(place) as place
    from members
    inner join weak using (run_id, family, slice)
    group by all
),

owned as (
    select
        run_id,
        place,
        count(*) as own_size,
        count(*) filter (not is_correct) as own_errors,
        sum(own_size) over so_far as taken_size,
        sum(own_errors) over so_far as taken_errors,
        min_by(row_index, (-probability, row_index), 5) filter (not is_correct) as examples
    from owners
    group by run_id, place
    window so_far as (partition by run_id order by place)
),

-- A slice tells a story of its own if it is still weak without the rows of those before it.
distinct_slices as (
    select
        *,
        rest_accuracy - accuracy as gap,
        gap * doc_count / total as impact,
        row_number() over (partition by run_id, family order by place) as place_in_family,
        count(*) over (partition by run_id, family) as family_size
    from weak
    inner join owned using (run_id, place)
    where not is_artefact
        and total > taken_size
        and _gap_z(own_errors, own_size, total_errors - taken_errors, total - taken_size) > _critical_z(tried)
)

select
    run_id,
    'weak-slice' as kind,
    case
        when rest_accuracy - _wilson(size - errors, size, 1) >= 0.3 and impact >= 0.05 then 'high'
        when gap >= 0.1 and impact >= 0.01 then 'medium'
        else 'low'
    end as severity,
    null::varchar as target,
    slice as cue,
    round(doc_count)::bigint as doc_count,
    impact,
    format(
        '{} is {:.0f}% on the {:,} rows {}, against {:.0f}% on the rest.',
        if(run_id in (select run_id from runs where head = 'token-classification'), 'Exact match', 'Accuracy'),
        100 * accuracy,
        round(doc_count)::bigint,
        case family when 'length' then 'of ' || slice when 'cue' then 'that hold “' || slice || '”' else 'where “' || slice || '”' end,
        100 * rest_accuracy
    ) || if(place_in_family = 1 and family_size > 3, format(' It is the clearest of {:,} such slices.', family_size), '') as message,
    'Read the mistakes. If their labels are right, add rows of this kind to the training data, or do not rely on the model there.'
        as advice,
    null::varchar as command,
    examples
from distinct_slices
where place_in_family <= 3;
