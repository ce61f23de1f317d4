-- What class_tokens needs of a run, so that it can be queried without its token rows.
select
    run_id,
    explainer,
    method,
    target,
    token_id,
    token,
    count(distinct row_index) as doc_count,
    sum(score) as score_sum
from token_scores
where explainer = $explainer and not is_special
group by all
order by target, token_id
