select
    explainer,
    game,
    fraction,
    if(accuracy is null, 'agreement', 'accuracy') as basis,
    coalesce(accuracy, agreement) as value
from game_curves
where run_id = $run_id and explainer in $explainers
order by explainer, game, fraction
