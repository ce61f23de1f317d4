-- One score per position of the model's input, special tokens included. `token` is the vocabulary's own spelling.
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
    unnest(scores) as score
from _scored_documents;
