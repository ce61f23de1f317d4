-- The area under each document's own curve, by the trapezoid rule, averaged over draws. The mean of these areas is
-- the area under the mean curve, and their spread gives its interval.
create or replace temp macro _document_areas(sliced_by, kept) as table
with points as (
    select
        *,
        if(count(is_correct) over (partition by run_id, explainer) > 0, 'accuracy', 'agreement') as basis,
        if(basis = 'accuracy', is_correct, is_unchanged)::int as height,
        (lead(fraction, 1, fraction) over curve - lag(fraction, 1, fraction) over curve) / 2 as width
    from _sliced('game_steps', sliced_by, kept)
    window curve as (partition by run_id, explainer, row_index, target, entity, draw, game order by fraction)
)

select
    run_id,
    audit,
    model,
    window_start,
    explainer,
    method,
    slice,
    row_index,
    sample_weight,
    game || '_auc' as metric,
    basis,
    sum(height * width) / count(distinct (target, entity, draw)) as value
from points
group by all
having count(height) = count(*);
