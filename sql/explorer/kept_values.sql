select value
from (select unnest(map_values(meta)) as value from documents where run_id = $run_id)
where length(value) between 1 and 100
group by value
order by count(*) desc, value
limit 50
