-- What to show of each document asked for: a class that it was explained for, the words that speak most for that
-- class, and where to centre its text. The asked class comes first, then a wrongly predicted one, then a predicted one.
-- Of a token classifier's entities, a wrong one comes first.
with asked as (
    select unnest(
        from_json($asked, '[{"id": "int", "row_index": "long", "wanted": "text", "cue": "text"}]'), recursive := true
    )
),

words as (
    select id, row_index, wanted, cue, target, entity, foil, segment, word, char_start, score
    from word_scores
    inner join asked using (row_index)
    where run_id = $run_id and explainer = $explainer and list_contains($rows, row_index)
),

classes as (
    select row_index, predicted_classes, label_classes
    from _documents()
    where run_id = $run_id and list_contains($rows, row_index)
),

places as (
    select
        id,
        row_index,
        wanted,
        target,
        entity,
        segment,
        any_value(foil) as foil,
        arg_max(char_start, ((word = cue) is true, contains(cue, word) is true, score, -char_start)) as centre,
        coalesce(list(word order by score desc, char_start) filter (score > 0 and word is not null), [])[:10] as words
    from words
    group by id, row_index, wanted, target, entity, segment
)

select id, row_index, target, entity, foil, segment, centre, words
from places
inner join classes using (row_index)
left join (
    select row_index, entity, is_predicted, is_label from _stored('entities') where run_id = $run_id
) using (row_index, entity)
qualify 1 = dense_rank() over (
    partition by id
    order by
        (target = wanted) is not true,
        is_predicted = is_label,
        not list_contains(predicted_classes, target),
        list_contains(label_classes, target) is true,
        target,
        entity
)
order by id, segment
