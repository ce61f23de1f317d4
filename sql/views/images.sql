-- Each image's file as it was read, and its mask's.
create or replace temp view images as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    documents.row_index,
    documents.doc_id,
    corpus.image,
    corpus.image_bytes,
    corpus.mask_bytes,
    documents.patch_rows,
    documents.patch_columns
from _stored('documents') as documents
inner join runs using (run_id)
inner join _stored_whole('corpus') as corpus using (part_id, part_row)
where documents.patch_rows is not null;
