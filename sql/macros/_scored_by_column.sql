-- _scored_documents, sliced by a kept column. One row of a document and class `is_counted`, however many entities it has.
create or replace temp macro _scored_by_column(kept) as table
select *, entity is not distinct from first_entity as is_counted
from _sliced('_scored_documents', 'column', kept)
left join _entity_counts using (run_id, explainer, target, row_index);
