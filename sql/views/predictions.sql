-- The model's output for each document and class. `is_label` is null where a document has no label.
create or replace temp view predictions as
with outputs as (
    select
        run_id,
        runs.audit,
        runs.model,
        runs.window_start,
        documents.row_index,
        documents.doc_id,
        unnest(runs.classes) as class,
        unnest(documents.logits) as logit,
        unnest(documents.probabilities) as probability,
        documents.predicted,
        documents.label
    from _stored('documents') as documents
    inner join runs using (run_id)
    where documents.status = 'ok'
)

select * exclude (predicted, label), class = predicted as is_predicted, class = label as is_label
from outputs;
