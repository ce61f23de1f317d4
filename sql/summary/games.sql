-- Both games' areas, best explainer first, and in how many of the games it beats random beyond the paired interval.
with areas as (
    select
        explainer,
        method,
        basis,
        min(doc_count) as doc_count,
        any_value(value) filter (metric = 'revealing_auc') as revealing,
        any_value(ci_low) filter (metric = 'revealing_auc') as revealing_low,
        any_value(ci_high) filter (metric = 'revealing_auc') as revealing_high,
        any_value(value) filter (metric = 'hiding_auc') as hiding,
        any_value(ci_low) filter (metric = 'hiding_auc') as hiding_low,
        any_value(ci_high) filter (metric = 'hiding_auc') as hiding_high
    from metrics
    where run_id = $run_id and metric in ('hiding_auc', 'revealing_auc')
    group by all
    having count(*) = 2
),

against_random as (
    select explainer, count(*) filter (if(metric = 'hiding_auc', ci_high < 0, ci_low > 0)) as wins
    from metric_differences
    where
        run_id = $run_id
        and metric in ('hiding_auc', 'revealing_auc')
        and method != 'random'
        and baseline = (select arg_max(explainer, (doc_count, explainer)) from areas where method = 'random')
    group by all
)

select areas.*, against_random.wins
from areas
left join against_random using (explainer)
order by method = 'random', revealing - hiding desc, explainer
