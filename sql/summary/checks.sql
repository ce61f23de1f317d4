select kind, tested_count, smallest_effect, message from checks where run_id = $run_id order by kind, message
