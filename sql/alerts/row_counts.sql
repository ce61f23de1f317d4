select doc_count, skipped_count, failed_count from runs where run_id = $run_id
