-- The documents that hold each tested cue. For a frequent cue they are a sample, and each stands for `weight` documents.
create or replace temp view _cue_holders as
with tested as (
    select run_id, word, min(cue) as cue from _cues group by all
),

artefacts as (
    select distinct run_id, cue as word from _artefact_findings
)

select run_id, tested.word, held.row_index, held.weight, artefacts.word is not null as is_artefact
from _stored('cues') as held
inner join tested using (run_id, cue)
left join artefacts using (run_id, word)
where held.words is not null and held.weight > 0;
