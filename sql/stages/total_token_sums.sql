-- A run's token sums, from those of its groups of shards.
with result as (
    select distinct run_id, explainer, method from _stored('scores') where explainer = $explainer
)

select
    result.*,
    target,
    token_id,
    any_value(token) as token,
    sum(doc_count)::bigint as doc_count,
    sum(score_sum) as score_sum
from result, _partial_sums
group by all
order by target, token_id
