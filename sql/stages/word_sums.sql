-- What class_words and comparisons need of a run, so that it can be queried without its token rows.
with targets as (
    select run_id, target, count(*) as target_doc_count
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
        count(*) as doc_count,
        sum(score) as score_sum,
        sum(share) as share_sum,
        sum(share * share) as share_square_sum
    from _word_shares
    where explainer = $explainer
    group by all
)

select sums.*, targets.target_doc_count
from sums
inner join targets using (run_id, target)
order by target, word
