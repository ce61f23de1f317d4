select
    count(*) filter (baseline_run_id is null or run_id is null) = 0 as is_same_corpus,
    count(*) filter (is_shared) as shared_count,
    count(*) filter (is_shared and is_changed) as changed_count,
    coalesce(sum(token_count), 0)::bigint as token_count
from _compared_pairs
