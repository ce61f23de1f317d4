-- Each row that either model predicted, with both answers in the current model's class names, and what the candidate
-- gains in it: 1 if it fixes the row and -1 if it breaks it. A regression gains the fall of its absolute error, in
-- standard deviations of the labels. A model that gives no answer is wrong.
create or replace temp table _gate_rows as
with stored as materialized (
    select
        documents.*,
        corpus.meta,
        hash(corpus.text, corpus.text_pair, corpus.image) as content
    from (
        select
            run_id, row_index, part_id, part_row, predicted, predicted_classes, value, probability, token_count,
            label, label_classes, is_correct, has_late_label
        from _documents()
    ) as documents
    inner join _stored_whole('corpus') as corpus using (part_id, part_row)
),

paired as (
    select
        row_index,
        own.meta,
        coalesce(own.token_count, other.token_count) as token_count,
        coalesce(own.probability, 0) + coalesce(other.probability, 0) as sureness,
        own.predicted as current_answer,
        other.predicted as candidate_answer,
        own.value as current_value,
        other.value as candidate_value,
        own.is_correct as was_correct,
        other.is_correct,
        list_sort(own.predicted_classes) as current_classes,
        _renamed(other.predicted_classes) as candidate_classes,
        -- A label that came later may be a correction, which only one of the runs has had.
        own.label is null or (other.has_late_label and not own.has_late_label) as takes_others_label,
        if(takes_others_label, other.label, own.label) as label,
        if(takes_others_label, _renamed(other.label_classes), list_sort(own.label_classes)) as label_classes
    from (select * from stored where run_id = $current) as own
    inner join (select * from stored where run_id = $candidate) as other using (row_index, content)
    where coalesce(own.predicted, other.predicted) is not null
),

judged as (
    select
        *,
        case
            when label is null or $head = 'regression' then null
            when _finds_spans($head) then coalesce(was_correct, lower(current_answer) = lower(label), false)
            else current_classes is not distinct from label_classes
        end as was_right,
        case
            when was_right is null then null
            when _finds_spans($head) then coalesce(is_correct, lower(candidate_answer) = lower(label), false)
            else candidate_classes is not distinct from label_classes
        end as is_right,
        if($head = 'regression', try_cast(label as double), null) as label_value,
        abs(current_value - label_value) as current_error,
        abs(candidate_value - label_value) as candidate_error
    from paired
),

spreads as (
    select coalesce(nullif(stddev_pop(label_value), 0), nullif(stddev_pop(current_value), 0), 1) as spread from judged
)

select
    row_index,
    meta,
    token_count,
    sureness,
    label,
    label_classes,
    current_classes,
    candidate_classes,
    was_right,
    is_right,
    coalesce(was_right::int, if(candidate_error is null, null, current_error)) as current_score,
    coalesce(is_right::int, if(current_error is null, null, candidate_error)) as candidate_score,
    coalesce(is_right::int - was_right::int, (current_error - candidate_error) / spread) as gain,
    -- So a value is fixed, broken or changed where it moves by half a standard deviation.
    gain >= 0.5 as is_fixed,
    gain <= -0.5 as is_broken,
    case
        when _finds_spans($head) then lower(current_answer) is distinct from lower(candidate_answer)
        else coalesce(
            abs(candidate_value - current_value) >= spread / 2, current_classes is distinct from candidate_classes
        )
    end as is_changed
from judged
cross join spreads
