-- The ids that stand for several documents, as where two corpora, or two days of one, each count their rows from 1.
-- Runs that store the same text in different ways cannot be held against each other.
create temp table _ambiguous as
select distinct id
from _matches
inner join runs using (run_id)
inner join _stored_whole('corpus') using (part_id, part_row)
where run_id in $run_ids
group by id, coalesce(runs.settings ->> 'redact', '[]'), coalesce(runs.settings ->> 'redact_pattern', '[]')
having count(distinct hash(text, text_pair, image)) > 1
