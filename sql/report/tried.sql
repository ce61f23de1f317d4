select count(*) as word_count from shortcuts where run_id = $run_id and doc_count >= $min_doc_count
