-- Every metric but the games is made of ratios of sums over documents. A mean is one ratio; macro F1 and mean IoU
-- are means of one ratio per class; a drop is the side before removal less the side after. A document's value is the
-- metric plus its own pull on those ratios (the delta method), which for a plain mean is just its result.
create or replace temp macro _document_results(sliced_by, kept) as table
with results as (
    select
        * exclude (slice),
        {'run_id': run_id, 'explainer': explainer, 'metric': metric, 'slice': slice} as figure,
        split_part(metric, ':', 1) as name,
        count(label) over (partition by run_id, explainer, metric) > 0 as has_labels,
        if(has_labels, label, predicted_on_whole) as truth,
        sample_weight / count(*) over (partition by figure, row_index, part) as share
    from _sliced('metric_results', sliced_by, kept)
    qualify predicted is null or truth is not null
),

sides as (
    select *, if(name like 'drop%', -1, 1) as side, predicted as answer from results where predicted is not null
    union all
    select *, 1 as side, predicted_on_whole as answer from results where name like 'drop%'
),

terms as (
    select figure, row_index, 1 as side, coalesce(part, '') as part, share * value as top, share * weight as bottom
    from results
    where predicted is null and weight > 0
    union all
    select figure, row_index, side, '', share * (answer = truth)::int, share from sides where name like '%accuracy'
    union all
    select figure, row_index, side, truth, share * 2 * (answer = truth)::int, share from sides where name like '%f1'
    union all
    select figure, row_index, side, answer, 0, share from sides where name like '%f1'
),

ratios as (
    select
        figure,
        side,
        part,
        sum(top) / sum(bottom) as ratio,
        sum(bottom) as total,
        side / count(*) over (partition by figure, side) as factor
    from terms
    group by figure, side, part
),

figures as (
    select figure, sum(factor * ratio) as whole from ratios group by figure
),

pulls as (
    select figure, row_index, sum(factor * (top - ratio * bottom) / total) as pull
    from terms
    inner join ratios using (figure, side, part)
    group by figure, row_index
),

weights as (
    select distinct figure, row_index, sample_weight from results
),

names as (
    select distinct
        figure,
        audit,
        model,
        window_start,
        method,
        case
            when predicted is not null then if(has_labels, 'accuracy', 'agreement')
            when name in ('token_f1', 'auprc') then 'rationales'
            when name in ('pixel_accuracy', 'mean_iou', 'mean_ap') then 'masks'
            when name = 'precision_at_k' then 'answers'
            when name = 'kendall_tau' then 'ranks'
            when run_id in (select run_id from runs where head = 'regression') then 'value'
            else 'probability'
        end as basis
    from results
)

select
    unnest(figure),
    names.* exclude (figure),
    row_index,
    sample_weight,
    whole + pull / sample_weight * sum(sample_weight) over (partition by figure) as value
from pulls
inner join weights using (figure, row_index)
inner join figures using (figure)
inner join names using (figure);
