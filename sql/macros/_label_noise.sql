-- How often the model disagrees with the labels where it is surest. Its own mistakes become rare as it grows surer,
-- while wrong labels do not. Sureness counts only by rank within a predicted class, so an overconfident model is judged
-- like a calibrated one. `doubts` names a table like _label_doubts.
create or replace temp macro _label_noise(doubts) as table
with ranked as (
    select
        run_id,
        predicted,
        row_index,
        is_correct,
        score,
        row_number() over (partition by run_id, predicted order by sureness desc, md5(row_index::varchar))
            <= count(*) over (partition by run_id, predicted) / 4 as is_sure
    from query_table(doubts)
),

classes as (
    select
        run_id,
        count(*) as label_count,
        count(*) filter (not is_correct) as error_count,
        count(*) filter (is_sure) as sure_count,
        count(*) filter (is_sure and not is_correct) as sure_error_count,
        min_by((-score, row_index), (-score, row_index), 5) filter (score is not null) as most_doubtful
    from ranked
    group by run_id, predicted
)

select
    run_id,
    sum(label_count)::bigint as label_count,
    sum(error_count)::bigint as error_count,
    sum(sure_count)::bigint as sure_count,
    sum(sure_error_count)::bigint as sure_error_count,
    -- Real scores have heavier tails than bell curves: sarcasm fools a good model at its surest.
    0.02 as least_own_rate,
    greatest(least_own_rate, weighted_avg(_own_error_rate(error_count / label_count), sure_count)) as own_rate,
    [doubt[2] for doubt in list_sort(flatten(list(most_doubtful)))[:5]] as examples
from classes
group by run_id;
