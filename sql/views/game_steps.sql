-- What the model predicts for one document at one step of a game. `probability` is that of the target.
create or replace temp view game_steps as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    steps.row_index,
    steps.doc_id,
    steps.explainer,
    steps.method,
    steps.target,
    steps.draw,
    steps.game,
    steps.fraction,
    steps.hidden_count,
    steps.predicted,
    steps.probability,
    steps.predicted = steps.label as is_correct,
    steps.predicted = steps.predicted_on_whole as is_unchanged,
    steps.change,
    steps.sample_weight,
    steps.entity,
    steps.foil
from _cases('games') as steps
inner join runs using (run_id);
