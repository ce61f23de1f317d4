select
    count(*) as doc_count,
    count(*) filter (status = 'skipped') as skipped_count,
    count(*) filter (status = 'failed') as failed_count,
    arg_min(reason, row_index) filter (status = 'failed') as first_failure
from documents
