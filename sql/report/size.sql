select
    coalesce(sum(token_count), 0)::bigint as token_count,
    count(image) > 0 as has_images,
    coalesce(list_sort(any_value(map_keys(meta)) filter (cardinality(meta) > 0)), []) as kept
from documents
where run_id = $run_id
