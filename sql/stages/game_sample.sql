-- A seeded sample of the documents that have something to explain. A larger sample holds every smaller one.
with sample as (
    select row_index
    from _stored('documents')
    where status = 'ok' and (len(predicted_classes) > 0 or not $only_predicted)
    order by md5($seed || ':' || row_index)
    limit $size
)

select row_index from sample order by row_index
