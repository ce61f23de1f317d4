-- The documents that hold each tested cue. For a frequent cue they are a sample, and each stands for `weight` documents.
create or replace temp view _cue_holders as
select run_id, tested.word, held.row_index, held.weight
from _stored('cues') as held
inner join (select run_id, word, min(cue) as cue from _cues group by all) as tested using (run_id, cue)
where held.words is not null and held.weight > 0;
