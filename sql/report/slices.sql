-- The largest slices, with Wilson's 95% interval for their accuracy. The least accurate comes first.
select
    meta[$kept] as slice,
    count(*) as doc_count,
    count(is_correct) as label_count,
    avg(is_correct::int) as accuracy,
    _wilson(count(*) filter (is_correct), count(is_correct), -1) as ci_low,
    _wilson(count(*) filter (is_correct), count(is_correct), 1) as ci_high,
    avg(value) as mean_value,
    count(*) over () as slice_count
from documents
where run_id = $run_id and status = 'ok'
group by slice
having doc_count >= $min_doc_count
qualify row_number() over (order by doc_count desc, slice) <= $slice_count
order by accuracy, doc_count desc, slice
