-- The model's output for each document and class. `is_label` is null where a document has no label. For a token
-- classifier, a class is predicted if an entity has it, and its probability is the highest that any word has of it.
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
        unnest(coalesce(documents.class_logits, documents.logits)) as logit,
        unnest(documents.probabilities) as probability,
        documents.predicted_classes,
        case runs.head
            when 'regression' then null
            when 'question-answering' then
                case when documents.label = '' then ['no answer'] when documents.label != '' then ['answer'] end
            else documents.label_classes
        end as label_classes
    from _documents() as documents
    inner join runs using (run_id)
    where documents.status = 'ok'
)

select
    * exclude (predicted_classes, label_classes),
    list_contains(predicted_classes, class) as is_predicted,
    list_contains(label_classes, class) as is_label
from outputs;
