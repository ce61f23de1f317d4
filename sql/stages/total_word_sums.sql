-- A run's word sums, from those of its groups of shards.
with sums as (
    select
        run_id,
        explainer,
        method,
        target,
        word,
        sum(doc_count)::bigint as doc_count,
        sum(score_sum) as score_sum,
        sum(share_sum) as share_sum,
        sum(share_square_sum) as share_square_sum
    from _partial_sums
    where explainer = $explainer
    group by all
)

select sums.*, target_doc_count
from sums
inner join (select run_id, target, doc_count as target_doc_count from sums where word is null) using (run_id, target)
where word is not null
order by target, word
