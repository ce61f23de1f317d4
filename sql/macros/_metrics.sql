-- Each metric's mean over documents, with its 95% interval.
create or replace temp macro _metrics(sliced_by, kept) as table
with means as (
    select
        * exclude (row_index, value),
        regexp_matches(metric, '^(hiding_auc|revealing_auc|keep_|token_f1|auprc)') as is_share,
        count(*) as doc_count,
        avg(value) as value,
        _margin_of_error(stddev_samp(value), count(*)) as margin
    from _document_metrics(sliced_by, kept)
    group by all
)

select
    * exclude (margin, is_share),
    if(is_share and value - margin < 0, 0, value - margin) as ci_low,
    if(is_share and value + margin > 1, 1, value + margin) as ci_high
from means;
