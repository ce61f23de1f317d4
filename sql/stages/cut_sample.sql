-- A seeded sample of the documents that were cut.
select row_index
from _stored('documents')
where status = 'ok' and is_truncated
order by md5($seed || ':truncation:' || row_index)
limit $size
