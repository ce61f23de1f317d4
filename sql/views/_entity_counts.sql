-- How many entities of a class were explained in a document, and the first of them. Other models have no rows here.
create or replace temp view _entity_counts as
select run_id, explainer, target, row_index, count(*) as entity_count, min(entity) as first_entity
from _targeted('scores')
where entity is not null and reason is null
group by all;
