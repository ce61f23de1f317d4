-- The explainers that ran at several layers.
select
    regexp_replace(explainer, 'layer=\d+', 'layer=all') as family,
    try_cast(regexp_extract(explainer, '[:,]layer=(\d+)', 1) as int) as layer,
    metric,
    value,
    ci_low,
    ci_high
from metrics
where run_id = $run_id and layer is not null
qualify count(*) over (partition by family, metric) > 1
order by all
