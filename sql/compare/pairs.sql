-- Every row of both sides, beside the other side's row with the same content, if there is one. Ids need be neither
-- unique nor stable, so they play no part. Copies of one text pair off in order.
create or replace temp table _compared_pairs as
with pictures as (
    select run_id, row_index, hash(image_bytes) as picture from images where run_id in $run_ids
),

texts as (
    select
        run_id,
        row_index,
        predicted,
        probability,
        token_count,
        case
            when alike.run_id is not null then hash(alike.text, alike.text_pair)
            when coalesce(documents.text, image) is not null then hash(documents.text, documents.text_pair)
        end as text_hash
    from documents
    left join _redacted_alike as alike using (run_id, row_index)
    where run_id in $run_ids and coalesce(documents.text, image, predicted) is not null
),

numbered as materialized (
    select
        * exclude (text_hash, picture),
        run_id in $baseline_ids as is_baseline,
        if(text_hash is null, null, hash(text_hash, picture)) as content,
        row_number() over (partition by is_baseline, content order by run_id, row_index) as copy
    from texts
    left join pictures using (run_id, row_index)
)

select
    baseline.run_id as baseline_run_id,
    baseline.row_index as baseline_row_index,
    baseline.predicted as baseline_predicted,
    baseline.probability as baseline_probability,
    run.run_id,
    run.row_index,
    run.predicted,
    run.probability,
    greatest(baseline.token_count, run.token_count) as token_count,
    baseline.predicted is not null and run.predicted is not null as is_shared,
    -- Two models may spell their classes in another case, and list them in another order.
    list_sort(string_split(lower(baseline.predicted), ', ')) != list_sort(string_split(lower(run.predicted), ', '))
        as is_changed
from (select * from numbered where is_baseline) as baseline
full join (select * from numbered where not is_baseline) as run using (content, copy)
