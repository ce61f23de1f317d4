select run_id, count(row_index) as doc_count from runs left join _stored('documents') using (run_id) group by run_id
