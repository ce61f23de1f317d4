select
    alert,
    rank,
    message,
    word,
    count(*) over (partition by alert) as finding_count
from alerts
where run_id = $run_id
qualify rank <= $finding_count
order by alert, rank
