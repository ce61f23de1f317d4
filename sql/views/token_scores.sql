-- One score per position of the model's input, special tokens included. `token` is the vocabulary's own spelling.
-- An image's patches follow its special tokens, row by row.
create or replace temp view token_scores as
select
    run_id,
    audit,
    model,
    window_start,
    row_index,
    doc_id,
    explainer,
    method,
    target,
    unnest(range(token_count)) as position,
    unnest(token_ids) as token_id,
    unnest(tokens) as token,
    unnest(token_segments) as segment,
    unnest(token_char_starts) as char_start,
    unnest(token_char_ends) as char_end,
    unnest(token_is_special) as is_special,
    unnest(scores) as score,
    unnest(list_transform(patches, lambda patch: if(patch >= 0, patch // patch_columns, null))) as patch_row,
    unnest(list_transform(patches, lambda patch: if(patch >= 0, patch % patch_columns, null))) as patch_column,
    entity,
    foil
from (
    select *, range(patch_rows * patch_columns - token_count, patch_rows * patch_columns) as patches from _scored_documents
);
