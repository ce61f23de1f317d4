select count(*) filter (is_truncated) as cut_count from _stored('documents') where run_id = $run_id
