-- One document, with its probabilities and all that was explained of it: the predicted classes first.
select
    *,
    list_filter([text, text_pair], lambda each: each is not null) as texts,
    (select label_classes from _documents() where row_index = $row) as label_classes,
    (select has_late_label from _documents() where row_index = $row) as has_late_label,
    (
        select map(runs.classes, probabilities)
        from _stored('documents')
        inner join runs using (run_id)
        where row_index = $row and len(probabilities) = len(runs.classes)
    ) as probabilities,
    (
        select coalesce(list(
            {'explainer': explainer, 'target': target, 'entity': entity, 'foil': foil, 'text': entities.text}
            order by entity, not list_contains(predicted_classes, target), target
        ), [])
        from _scored_documents
        left join (select row_index, entity, text from entities) as entities using (row_index, entity)
        where row_index = $row
    ) as targets
from documents
where run_id = $run_id and row_index = $row
