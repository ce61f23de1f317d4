-- For each label as the corpus spells it: the class that it was read as, and the class that its rows mostly get.
with counts as (
    select corpus.label, documents.label as read_as, documents.predicted, count(*) as row_count
    from _documents() as documents
    inner join _stored_whole('corpus') as corpus using (part_id, part_row)
    where run_id = $run_id and documents.is_correct is not null
    group by all
)

select
    label,
    read_as,
    first(predicted order by row_count desc, predicted) as usual,
    max(row_count) as usual_count,
    sum(row_count) as label_count
from counts
group by all
order by label
