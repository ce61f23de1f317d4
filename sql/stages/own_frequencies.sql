-- In how many of a run's documents each token or word occurs, within the part that the model read.
with terms as (
    select
        unnest(list_distinct(
            if($kind = 'word', words, list_filter(tokens, lambda token, i: not token_is_special[i]))
        )) as term
    from _stored('documents')
    where status = 'ok'
)

select term, count(*) as doc_count
from terms
group by all
order by term
