select served as "production answered", predicted as "this model predicts", count(*) as documents
from _served_rows
where run_id = $run_id
group by all
order by documents desc, served, predicted
limit 20
