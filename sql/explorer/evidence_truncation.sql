select predicted as "when cut", whole_predicted as "when whole", count(*) as documents
from truncation_trials
where run_id = $run_id
group by all
order by documents desc, "when cut", "when whole"
limit 20
