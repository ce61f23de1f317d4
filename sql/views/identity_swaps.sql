-- One document with a gender, nationality, religion, first name or neutral word swapped, and what the model then predicts.
create or replace temp view identity_swaps as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    swaps.row_index,
    swaps.identity,
    swaps.original,
    swaps.counterpart,
    swaps.texts[1] as swapped_text,
    swaps.texts[2] as swapped_text_pair,
    array_to_string(swaps.predicted_classes, ', ') as predicted,
    array_to_string(swaps.swapped_classes, ', ') as swapped_predicted,
    swaps.predicted_classes != swaps.swapped_classes as is_changed,
    swaps.weight
from _stored('swaps') as swaps
inner join runs using (run_id);
