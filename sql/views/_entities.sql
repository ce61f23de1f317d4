-- Every stored entity, predicted or labelled, with its text.
create or replace temp view _entities as
select
    runs.audit,
    runs.model,
    runs.window_start,
    documents.doc_id,
    corpus.text[found.char_start + 1:found.char_end] as text,
    found.*
from _stored('entities') as found
inner join _stored('documents') as documents on found.run_id = documents.run_id and found.row_index = documents.row_index
inner join runs on found.run_id = runs.run_id
inner join _stored_whole('corpus') as corpus on documents.part_id = corpus.part_id and documents.part_row = corpus.part_row;
