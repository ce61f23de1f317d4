-- One explainer's metric less another's, paired over the documents that both played, with its 95% interval.
create or replace temp view metric_differences as
with documents_played as (
    select * from _document_metrics('nothing', null)
),

-- Of two samples, the documents that are in both are about as rare as in the smaller.
differences as (
    select
        run_id,
        one.audit,
        one.model,
        one.window_start,
        one.explainer,
        one.method,
        other.explainer as baseline,
        metric,
        basis,
        greatest(one.sample_weight, other.sample_weight) as weight,
        one.value - other.value as difference,
        difference - sum(weight * difference) over figure / sum(weight) over figure as distance
    from documents_played as one
    inner join documents_played as other using (run_id, row_index, metric, basis)
    where one.explainer != other.explainer
    window figure as (partition by run_id, one.explainer, other.explainer, metric)
),

means as (
    select
        * exclude (weight, difference, distance),
        count(*) as doc_count,
        weighted_avg(difference, weight) as value,
        _weighted_margin(distance, weight) as margin
    from differences
    group by all
)

select * exclude (margin), value - margin as ci_low, value + margin as ci_high
from means;
