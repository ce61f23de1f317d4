select
    alert,
    rank,
    message,
    word,
    count(*) over (partition by alert) as finding_count,
    word in (from _quotable_words($run_id, $min_doc_count)) as is_quotable
from alerts
where run_id = $run_id
qualify rank <= $finding_count
order by alert, rank
