-- A word's score is the sum of its tokens'. `word` is in lower case; its offsets give it as it was typed.
create or replace temp view word_scores as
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
    unnest(words) as word,
    unnest(list_transform(word_token_starts, lambda first: token_segments[first + 1])) as segment,
    unnest(word_char_starts) as char_start,
    unnest(word_char_ends) as char_end,
    unnest(_scores_by_word(scores, word_token_starts, word_token_ends)) as score,
    entity,
    foil
from _scored_documents;
