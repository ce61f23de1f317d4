create or replace temp view _label_checks as
with doubts as (
    select * from _label_doubts
),

noise as materialized (
    select run_id, label_count, error_count, sure_count, own_rate from _label_noise('doubts')
),

-- Wrong labels also lower the accuracy, and so raise what is put down to the model's own mistakes.
supposed as (
    select
        run_id,
        sure_count,
        percent / 100 as share,
        greatest(own_rate, _own_error_rate(share + (1 - share) * error_count / label_count)) as own_rate_then
    from noise
    cross join range(1, 50) as shares (percent)
),

-- A z-score that is 0.84 above the critical one on average passes it four times in five.
seen as (
    select run_id, min(share) as share
    from supposed
    where _share_z(share * sure_count, sure_count, own_rate_then) > _critical_z(1) + 0.84
    group by run_id
)

select
    run_id,
    'label-issues' as kind,
    coalesce(label_count, 0) as tested_count,
    share as smallest_effect,
    case
        when runs.head = 'token-classification' then 'does not apply to entities'
        when runs.head in ('regression', 'question-answering') then 'the labels are not classes'
        when label_count is null then 'no labels'
        when share is null then format(
            '{:,} {}: too few, or the model too often wrong, to show more than mixed-up classes',
            label_count, if(label_count = 1, 'label', 'labels')
        )
        else format('{:,} labels: {:.0f}% of wrong ones would have been seen', label_count, 100 * share)
    end as message
from runs
left join noise using (run_id)
left join seen using (run_id);
