select row_index, image_bytes from images where run_id = $run_id and row_index in $rows
