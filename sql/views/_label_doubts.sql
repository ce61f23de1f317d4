-- The labelled documents of classifiers, with what the model makes of each label. In a multi-label document each class
-- has a label of its own, present or absent, and the one with the least `support` stands for the document.
create or replace temp view _label_doubts as
with labelled as (
    select
        run_id,
        documents.row_index,
        documents.doc_id,
        documents.label,
        documents.predicted,
        documents.is_correct,
        runs.head = 'multi-label' as is_multi_label,
        list_transform(runs.classes, lambda name, place: {
            'support': if(
                list_contains(documents.label_classes, name), documents.probabilities[place], 1 - documents.probabilities[place]
            ),
            'class': name,
            'is_label': list_contains(documents.label_classes, name),
            'is_predicted': list_contains(documents.predicted_classes, name)
        }) as classes,
        if(
            is_multi_label,
            list_min(list_transform(documents.probabilities, lambda each: greatest(each, 1 - each))),
            documents.probability
        ) as sureness
    from _documents() as documents
    inner join runs using (run_id)
    where documents.status = 'ok' and documents.is_correct is not null
        and runs.head in ('single-label', 'one-logit', 'multi-label')
),

-- Under a moved threshold the model can predict against a label that it still finds the likelier. That is no doubt.
doubts as (
    select
        *,
        list_filter(
            classes,
            lambda each: each.is_label != each.is_predicted and each.support < 0.5 and (each.is_label or is_multi_label)
        ) as doubted,
        list_min(doubted) as weakest
    from labelled
)

select
    * exclude (classes, doubted, weakest, is_multi_label),
    weakest.support as support,  -- the model's probability of the label, or null where it is not in doubt
    1 - weakest.support as score,
    if(weakest.is_label, weakest.class, null) as doubted_class,
    case when not is_multi_label then predicted when not weakest.is_label then weakest.class end as rival_class,
    if(
        is_multi_label,
        array_to_string([each.class for each in classes if each.is_label != list_contains(doubted, each)], ', '),
        predicted
    ) as suggested
from doubts;
