-- Classes whose rows the model takes for another class as a rule, as when the labels or the model's classes are in the
-- wrong order. A model that merely favours one class has no such pair: it gives that class to the other rows too.
create or replace temp view _label_mixups as
with kinds as materialized (
    select run_id, label_classes, predicted_classes, count(*) as doc_count, sum(count(*)) over (partition by run_id) as total
    from _documents()
    where is_correct is not null
        and run_id in (select run_id from runs where head != 'regression' and not _finds_spans(head))
    group by run_id, label_classes, predicted_classes
),

by_label as materialized (
    select
        run_id,
        class,
        sum(doc_count) as label_count,
        coalesce(sum(doc_count) filter (list_contains(predicted_classes, class)), 0) / label_count as recall
    from (select *, unnest(label_classes) as class from kinds)
    group by all
),

by_prediction as (
    select run_id, class, sum(doc_count) as predicted_count
    from (select *, unnest(predicted_classes) as class from kinds)
    group by all
),

pairs as (
    select run_id, label, predicted, total, sum(doc_count) as doc_count
    from (select *, unnest(predicted_classes) as predicted from (select *, unnest(label_classes) as label from kinds))
    where label != predicted
    group by all
),

candidates as (
    select
        pairs.*,
        own.label_count,
        by_prediction.predicted_count,
        pairs.total - own.label_count as other_count,
        other_count - (by_prediction.predicted_count - pairs.doc_count) as spared_count,
        _critical_z(len(runs.classes)) as critical_z
    from pairs
    inner join runs on pairs.run_id = runs.run_id
    inner join by_label as own on pairs.run_id = own.run_id and pairs.label = own.class
    inner join by_prediction on pairs.run_id = by_prediction.run_id and pairs.predicted = by_prediction.class
    left join by_label as other on pairs.run_id = other.run_id and pairs.predicted = other.class
    where own.recall < 0.5 and coalesce(other.recall, 0) < 0.5
)

-- Most rows of the label get the class, most rows that get the class have the label, and most other rows do not get it.
select run_id, label, predicted, doc_count::bigint as doc_count, label_count::bigint as label_count, total::bigint as total
from candidates
where _share_z(doc_count, greatest(label_count, predicted_count), 0.5) > critical_z
    and _share_z(spared_count, other_count, 0.5) > critical_z;
