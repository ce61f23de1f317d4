select
    runs.run_id,
    runs.model,
    runs.precision,
    runs.engine,
    runs.max_length,
    runs.idf_source,
    len(runs.classes) as class_count,
    runs.doc_count,
    count(*) filter (status = 'ok') as ok_count,
    count(*) filter (status = 'skipped') as skipped_count,
    count(*) filter (status = 'failed') as failed_count,
    count(*) filter (is_truncated) as cut_count,
    count(predicted = label) as label_count,
    avg((predicted = label)::int) as accuracy
from documents
inner join runs using (run_id)
where run_id = $run_id
group by all
