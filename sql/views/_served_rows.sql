-- Each predicted document whose log says what production answered. In a close call the classes on which the two differ are
-- within 0.05 of the line, where another processor or precision can tip them.
create or replace temp view _served_rows as
select
    run_id,
    row_index,
    part_id,
    part_row,
    token_count,
    is_truncated,
    predicted,
    probability,
    is_correct,
    served,
    day,
    served_classes != predicted_classes as differs,
    if(is_correct is null, null, served_classes = label_classes) as is_served_correct,
    differs and list_has_all(runs.classes, served_classes) and list_bool_and([
        if(
            runs.head = 'single-label',
            probability - probabilities[list_position(runs.classes, name)] < 0.1,
            coalesce(abs(probabilities[list_position(runs.classes, name)] - runs.thresholds[name]) < 0.05, true)
        )
        for name in runs.classes
        if list_contains(served_classes, name) != list_contains(predicted_classes, name)
    ]) as is_close_call
from _stored_whole('served')
inner join _documents() using (run_id, row_index)
inner join runs using (run_id)
where predicted is not null;
