select * from shortcuts where run_id = $run_id order by rank, target
