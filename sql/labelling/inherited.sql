-- Each late label of the earlier run, with the row of the new run that has the same id and input, if there is one.
-- A label that has since been changed in the corpus itself is newer than the late one.
with inputs as (
    select
        run_id,
        row_index,
        documents.doc_id,
        hash(text, text_pair, image) as input,
        corpus.label as own_label,
        predicted,
        predicted_classes
    from _stored('documents') as documents
    inner join _stored_whole('corpus') as corpus using (part_id, part_row)
),

tasks as (
    select run_id, head, list_sort(classes) as classes from runs
)

select
    new.row_index,
    late.label,
    late.label_classes,
    late.scheduled,
    late.spelling,
    late.given_at,
    new.predicted,
    new.predicted_classes
from _stored_whole('labels') as late
inner join inputs as old using (run_id, row_index)
left join (from inputs where run_id = $run_id and (select count(distinct (head, classes)) from tasks) = 1) as new
    on (new.doc_id, new.input) = (old.doc_id, old.input) and (new.own_label is null or new.own_label = old.own_label)
where late.run_id = $earlier
