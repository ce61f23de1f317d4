-- Each metric's weighted mean over documents, with its 95% interval, cut to the values that the metric can take.
create or replace temp macro _metrics(sliced_by, kept) as table
with distances as (
    select *, value - sum(sample_weight * value) over figure / sum(sample_weight) over figure as distance
    from _document_metrics(sliced_by, kept)
    window figure as (partition by run_id, explainer, slice, metric)
),

means as (
    select
        * exclude (row_index, value, sample_weight, distance),
        if(metric like 'log_odds%' or basis in ('value', 'answers'), 'infinity'::double, 1) as highest,
        if(basis in ('probability', 'ranks', 'value') or metric like 'drop%', -highest, 0) as lowest,
        count(*) as doc_count,
        weighted_avg(value, sample_weight) as value,
        _weighted_margin(distance, sample_weight) as margin
    from distances
    group by all
)

select
    * exclude (margin, lowest, highest),
    if(value - margin < lowest, lowest, value - margin) as ci_low,
    if(value + margin > highest, highest, value + margin) as ci_high
from means;
