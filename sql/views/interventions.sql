-- One document that lost or gained a word, and whether its prediction left the target or moved to it.
create or replace temp view interventions as
select
    run_id,
    cues.audit,
    cues.model,
    cues.window_start,
    cues.target,
    cues.word,
    trials.row_index,
    trials.action,
    trials.is_flipped
from _stored('interventions') as trials
inner join _cues as cues using (run_id, cue);
