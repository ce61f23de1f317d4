-- A seeded sample of the documents that have something to explain. If it is stratified, each class first gets its
-- quota, and a document's weight is its class's share of the corpus over its share of the sample.
with playable as not materialized (
    select
        row_index,
        md5($seed || ':' || row_index) as draw,
        if($by_label, label_classes, predicted_classes) as own_classes,
        if($is_stratified and len(own_classes) > 0, own_classes, ['']) as classes
    from _stored('documents')
    where status = 'ok' and (len(predicted_classes) > 0 or not $only_predicted)
),

-- Documents with the same classes are of one kind. Only the first of each can be in a quota.
kinds as materialized (
    select classes, count(*) as doc_count, min_by({'row_index': row_index, 'draw': draw}, draw, 20) as firsts
    from playable
    group by classes
),

memberships as (
    select classes, doc_count, unnest(classes) as class from kinds
),

-- A document of several classes counts for the rarest.
strata as (
    select classes, arg_min(class, (class_size, class)) as stratum
    from memberships
    inner join (select class, sum(doc_count) as class_size from memberships group by class) using (class)
    group by classes
),

-- The quotas take at most half of the sample. With too many classes for one each, all the documents are one stratum.
quotas as (
    select least(20, $size // (2 * greatest(count(distinct stratum), 1))) as quota from strata
),

placed as materialized (
    select
        classes,
        firsts,
        quota,
        if(quota > 0, stratum, '') as class,
        sum(doc_count) over (partition by class) / sum(doc_count) over () as corpus_share
    from kinds
    inner join strata using (classes)
    cross join quotas
),

in_quota as (
    select row_index, draw, classes, true as is_in_quota
    from (select classes, class, quota, unnest(firsts, recursive := true) from placed)
    qualify row_number() over (partition by class order by draw) <= quota
),

sample as (
    select row_index, classes
    from (from in_quota union all (select row_index, draw, classes, false from playable order by draw limit $size))
    group by row_index, classes, draw
    order by bool_or(is_in_quota) desc, draw
    limit $size
)

select row_index, corpus_share / (count(*) over (partition by class) / count(*) over ()) as weight
from sample
inner join placed using (classes)
order by row_index
