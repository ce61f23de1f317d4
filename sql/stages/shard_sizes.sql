select filename, coalesce(sum(token_count), 0)::bigint as token_count
from read_parquet(_files('documents'), hive_partitioning = false, filename = true)
group by all
order by filename
