-- A run's findings that are about its model, on the connection of a report. Only `shown_cue` and `message` are masked.
select
    own.kind,
    own.severity,
    own.target,
    own.cue,
    own.doc_count,
    shown.cue as shown_cue,
    shown.message,
    tested.cue as number,
    tested.words,
    tested.is_by_removal,
    -- What speaks against a cue, beyond its flips and the judge's opinion of it.
    case
        when own.kind = 'identity' or tested.form in ('markup', 'placeholder') or tested.is_suspect then 'nature'
        when tested.is_formula or tested.place != 'anywhere' or tested.misleads or tested.defies_labels then 'sign'
        when tested.stand_in_effect >= 0.5 then 'meaning'
        else 'nothing'
    end as evidence
from _settled_findings as own
inner join findings as shown using (rank)
left join _cue_verdicts as tested on own.kind = 'artefact' and own.cue = tested.word and own.target = tested.target
where own.kind in ('artefact', 'identity', 'weak-slice', 'truncation')
order by rank
