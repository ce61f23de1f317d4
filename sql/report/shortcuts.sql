-- The tested cues: the artefacts, then those that are left to a person, then the rest. A suspect may be in no document.
select
    target,
    word,
    words,
    verdict,
    reason,
    is_accepted,
    form,
    place,
    doc_count,
    flip_rate,
    ci_low,
    ci_high,
    removal_rate,
    removal_ci_low,
    removal_ci_high,
    neutral_flip_rate,
    clear_flip_rate,
    effect,
    link,
    stand_ins,
    stand_in_effect,
    label_share,
    label_skew,
    count(*) over () as cue_count
from shortcuts
where
    run_id = $run_id
    and (doc_count >= $min_doc_count or words in (select words from _stored('cues') where run_id = $run_id and weight = 0))
order by verdict != 'artefact', not (verdict = 'unsure' and ci_low >= $least_flips) is true, ci_low desc, target, rank
limit $row_count
