-- One entity that a token classifier predicts. `entity` is its number in the document, from 0. It is correct if the label
-- has one of the same class and characters.
create or replace temp view entities as
select
    run_id,
    audit,
    model,
    window_start,
    row_index,
    doc_id,
    entity,
    class,
    char_start,
    char_end,
    text,
    probability,
    is_label as is_correct
from _entities
where is_predicted;
