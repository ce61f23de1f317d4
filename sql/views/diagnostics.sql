-- What an explainer reports of its own accuracy on a document, such as its completeness error.
create or replace temp view diagnostics as
select
    run_id,
    audit,
    model,
    window_start,
    row_index,
    doc_id,
    explainer,
    method,
    target,
    unnest(map_keys(diagnostics)) as diagnostic,
    unnest(map_values(diagnostics)) as value,
    entity
from _scored_documents;
