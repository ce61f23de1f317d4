select
    runs.run_id,
    runs.model,
    runs.precision,
    runs.engine,
    runs.head,
    runs.foil,
    runs.max_length,
    runs.max_length < 1000000000 as has_length_limit,  -- a function has none
    runs.idf_source,
    len(runs.classes) as class_count,
    runs.doc_count,
    count(*) filter (status = 'ok') as ok_count,
    count(*) filter (status = 'skipped') as skipped_count,
    count(*) filter (status = 'failed') as failed_count,
    count(*) filter (is_truncated) as cut_count,
    count(*) filter (window_count > 1) as windowed_count,
    sum(unread_count) / sum(unread_count + token_count) as unread_share,
    count(*) filter (predicted = '' and status = 'ok') as empty_count,
    count(*) filter (label is not null and predicted is not null) as label_count,
    count(*) filter (not is_correct) as wrong_count,
    avg(is_correct::int) as accuracy,
    (select served_accuracy from _served_counts where run_id = $run_id) as served_accuracy,
    (select labelled_count from _served_counts where run_id = $run_id) as served_label_count,
    avg(abs(value - try_cast(label as double))) as mean_error,
    nullif(corr(value, try_cast(label as double)), 'nan'::double) as correlation,
    -- As where a cosine is held against marks from 0 to 5.
    coalesce(mean_error > max(value) - min(value) and correlation > 0.5, false) as is_off_scale,
    runs.settings ->> 'prompt' as prompt
from runs
left join documents using (run_id)
where run_id = $run_id
group by all
