-- Each artefact once, with the class that it most surely brings about, and the texts of some documents that hold it.
with artefacts as materialized (
    select word, first(words) as words, list(target order by ci_low desc, target) as targets, max(ci_low) as ci_low
    from shortcuts
    where verdict = 'artefact' and word in (select cue from _artefact_findings)
    group by word
),

samples as (
    select word, unnest(min_by(row_index, md5(row_index::varchar), 50)) as row_index
    from _cue_holders
    semi join artefacts using (word)
    group by word
),

texts as (
    select word, list([text, text_pair] order by row_index) as holders
    from samples
    inner join documents using (row_index)
    group by word
),

-- No document need hold a user's own suspect.
suspects as (
    select array_to_string(words, ' + ') as word, min(phrases) as phrases from _stored('cues') where weight = 0 group by all
)

select
    word,
    words,
    targets[1] as target,
    targets[2:] as other_targets,
    coalesce(holders, []) as holders,
    coalesce(phrases, words) as phrases
from artefacts
left join texts using (word)
left join suspects using (word)
order by ci_low desc, word
