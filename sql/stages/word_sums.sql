-- What class_words and comparisons need of some shards, so that a run can be queried without its token rows.
-- The row without a word counts all of a class's documents.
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

union all

select run_id, explainer, method, target, null, count(distinct row_index), null, null, null
from _scored_documents
where explainer = $explainer
group by run_id, explainer, method, target
