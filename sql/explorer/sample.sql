select row_index, list_filter([text, text_pair], lambda each: each is not null) as texts
from documents
where run_id = $run_id and predicted is not null
order by md5(row_index::varchar)
limit $size
