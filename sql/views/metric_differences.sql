-- One explainer's metric less another's, paired over the documents that both played, with its 95% interval.
create or replace temp view metric_differences as
with documents_played as (
    select * from _document_metrics('nothing', null)
),

means as (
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
        count(*) as doc_count,
        avg(one.value - other.value) as value,
        _margin_of_error(stddev_samp(one.value - other.value), count(*)) as margin
    from documents_played as one
    inner join documents_played as other using (run_id, row_index, metric, basis)
    where one.explainer != other.explainer
    group by all
)

select * exclude (margin), value - margin as ci_low, value + margin as ci_high
from means;
