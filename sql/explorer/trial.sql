-- For each class, the texts of the table `trials` that lack it, and those of them that gain it with the cue.
with counts as (
    select
        class,
        count(*) as doc_count,
        count_if(list_contains(cued, class))::bigint as flip_count,
        avg(list_contains(neutral, class)::int) as neutral_rate,
        min_by({'row': row_index, 'texts': texts}, row_index, 3) filter (list_contains(cued, class)) as examples
    from trials
    cross join (select unnest(classes) as class from runs)
    where not list_contains(plain, class)
    group by class
)

select
    *,
    flip_count / doc_count as flip_rate,
    _wilson(flip_count, doc_count, -1) as ci_low,
    _wilson(flip_count, doc_count, 1) as ci_high
from counts
order by flip_rate desc, class
limit 12
