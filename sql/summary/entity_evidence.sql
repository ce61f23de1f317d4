-- The class with the most entities comes first.
select explainer, target, entity_count, own_share, context_count, own_words, context_words
from entity_evidence
where run_id = $run_id
order by explainer, entity_count desc, target
