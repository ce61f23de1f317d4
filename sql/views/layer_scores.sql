-- Each hidden state's term of a token's score, for the explainers that were asked for `terms=layers`.
create or replace temp view layer_scores as
with layers as (
    select *, unnest(range(len(layers))) as layer, unnest(layers) as terms
    from _scored_documents
)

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
    layer,
    unnest(range(token_count)) as position,
    unnest(tokens) as token,
    unnest(terms) as score,
    entity
from layers;
