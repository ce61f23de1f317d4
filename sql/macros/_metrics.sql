-- Each metric's mean over documents, with its 95% interval, cut to the values that the metric can take.
create or replace temp macro _metrics(sliced_by, kept) as table
with means as (
    select
        * exclude (row_index, value),
        if(metric like 'log_odds%' or basis in ('value', 'answers'), 'infinity'::double, 1) as highest,
        if(basis in ('probability', 'ranks', 'value') or metric like 'drop%', -highest, 0) as lowest,
        count(*) as doc_count,
        avg(value) as value,
        _margin_of_error(stddev_samp(value), count(*)) as margin
    from _document_metrics(sliced_by, kept)
    group by all
)

select
    * exclude (margin, lowest, highest),
    if(value - margin < lowest, lowest, value - margin) as ci_low,
    if(value + margin > highest, highest, value + margin) as ci_high
from means;
