-- Each document's tokens and words beside one explainer's scores, all still as lists.
create or replace temp view _scored_documents as
select
    runs.audit,
    runs.model,
    runs.window_start,
    scores.explainer,
    scores.method,
    scores.target,
    scores.entity,
    scores.foil,
    scores.scores,
    scores.layers,
    scores.diagnostics,
    documents.*
from _targeted('scores') as scores
inner join _stored('documents') as documents on scores.run_id = documents.run_id and scores.row_index = documents.row_index
inner join runs on scores.run_id = runs.run_id
where scores.reason is null;
