-- Each side's labelled documents, and those that it is right on.
select
    count(*) filter (is_baseline) as baseline_count,
    count(*) filter (is_baseline and is_correct) as baseline_right_count,
    count(*) filter (not is_baseline) as count,
    count(*) filter (not is_baseline and is_correct) as right_count
from (select run_id in $baseline_ids as is_baseline, is_correct from _documents() where run_id in $run_ids)
where is_correct is not null
