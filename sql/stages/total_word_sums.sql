-- A run's word sums, from those of its groups of shards.
with targets as (
    select run_id, target, count(distinct row_index) as target_doc_count
    from _scored_documents
    where explainer = $explainer
    group by all
),

sums as (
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
    group by all
)

select sums.*, targets.target_doc_count
from sums
inner join targets using (run_id, target)
order by target, word
