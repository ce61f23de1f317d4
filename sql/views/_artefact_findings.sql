-- One finding for each artefact. Its impact is the share of all predictions that change when it is taken out.
create or replace temp view _artefact_findings as
with cues as materialized (
    select
        *,
        -- A pattern's escapes, such as \d, are no words.
        regexp_extract_all(if(form = 'pattern', lower(regexp_replace(word, '\\.', ' ', 'g')), word), '[\pL\pN]+') as parts,
        row_number() over (partition by run_id order by is_accepted desc, least_strength desc, length(word) desc, target) as place_in_run
    from _cue_verdicts
    where verdict = 'artefact' or is_accepted
),

holders as (
    select run_id, cue, row_index from _stored('cues') semi join cues using (run_id, cue) where weight > 0
),

-- A cue only repeats a stronger one of its class if they share a word and most of its documents, as `afp` and `(afp) afp -`.
repeats as (
    select own.run_id, own.cue
    from cues as own
    inner join cues as other on own.run_id = other.run_id and own.target = other.target and other.place_in_run < own.place_in_run
    inner join holders as held on held.run_id = own.run_id and held.cue = own.cue
    left join holders as shared on shared.run_id = own.run_id and shared.cue = other.cue and shared.row_index = held.row_index
    where list_has_any(own.parts, other.parts) and (not other.is_accepted or other.ci_high >= own.flip_rate)
    group by own.run_id, own.cue, other.cue
    having count(shared.row_index) >= count(*) / 2
),

sized as (
    select
        cues.*,
        coalesce(cues.doc_count * predicted_share * removal_rate, 0) / (runs.doc_count - skipped_count - failed_count) as impact,
        case
            when (least_strength >= 0.2 and points >= 4) or least_strength >= 0.6 then 1
            when strength >= 0.2 or impact >= 0.01 then 2
            else 3
        end as grade,
        runs.head = 'regression' and len(runs.classes) > 2 as has_unread_labels
    from cues
    anti join repeats using (run_id, cue)
    inner join runs using (run_id)
    where verdict = 'artefact'
),

-- A cue may bring about several classes, as where a model has several outputs. Its finding is about the gravest.
gravest as (
    select *, (list(target) over by_gravity)[2:] as other_targets
    from sized
    window by_gravity as (
        partition by run_id, word order by grade, place_in_run rows between unbounded preceding and unbounded following
    )
    qualify row_number() over by_gravity = 1
)

select
    run_id,
    'artefact' as kind,
    ['high', 'medium', 'low'][grade] as severity,
    target,
    word as cue,
    doc_count,
    impact,
    format(
        'The model reads “{}” as {}: {}. {}{} {}',
        word,
        target,
        format(
            if(is_by_removal, '{:.0f}% of its texts leave that class without it', 'it turns {:.0f}% of other texts into that class'),
            100 * strength
        ),
        if(len(other_targets) > 0, format('It also moves texts towards {}. ', array_to_string(other_targets, ' and ')), ''),
        case
            when doc_count = 0 then 'No text holds it yet.'
            when impact = 0 then format('It is in {:,} of the texts, and decided none of the {:,} that were tried.', doc_count, removal_count)
            else format('It is in {:,} of the texts, and decides {:.1f}% of all predictions.', doc_count, 100 * impact)
        end,
        reason
    ) as message,
    if(
        has_unread_labels,
        'Put it into copies of training rows with low and high values alike',
        'Balance it in the training data with the rows that this command writes'
    ) || ', and train again. If it is fair, --accept it.' as advice,
    if(has_unread_labels, null, 'saliency export counterexamples TRAINING_CORPUS --out counterexamples.csv --run ' || run_id)
        as command,
    flipped_rows as examples
from gravest;
