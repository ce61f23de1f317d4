-- A seeded sample of the documents that have something to explain. If it is stratified, each class first gets its
-- quota, and a document's weight is its class's share of the corpus over its share of the sample.
with playable as (
    select row_index, md5($seed || ':' || row_index) as draw, if($by_label, label_classes, predicted_classes) as classes
    from _stored('documents')
    where status = 'ok' and (len(predicted_classes) > 0 or not $only_predicted)
),

memberships as (
    select row_index, draw, unnest(if($is_stratified and len(classes) > 0, classes, [''])) as class from playable
),

-- A document of several classes counts for the rarest.
strata as (
    select row_index, draw, arg_min(class, (class_size, class)) as stratum
    from memberships
    inner join (select class, count(*) as class_size from memberships group by class) using (class)
    group by all
),

-- The quotas take at most half of the sample. With too many classes for one each, all the documents are one stratum.
quotas as (
    select least(20, $size // (2 * greatest(count(distinct stratum), 1))) as quota from strata
),

placed as (
    select
        row_index,
        draw,
        if(quota > 0, stratum, '') as class,
        count(*) over (partition by class) / count(*) over () as corpus_share,
        row_number() over (partition by class order by draw) <= quota as is_in_quota
    from strata
    cross join quotas
),

sample as (
    select * from placed order by is_in_quota desc, draw limit $size
)

select row_index, corpus_share / (count(*) over (partition by class) / count(*) over ()) as weight
from sample
order by row_index
