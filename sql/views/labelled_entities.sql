-- One entity of a document's label. One that was found has the predicted entity's number, and the others follow those.
create or replace temp view labelled_entities as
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
    is_predicted as is_found
from _entities
where is_label;
