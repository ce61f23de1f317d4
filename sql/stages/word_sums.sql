-- What class_words needs of a run, so that it can be queried without its token rows.
select
    run_id,
    explainer,
    method,
    target,
    word,
    count(distinct row_index) as doc_count,
    sum(score) as score_sum
from word_scores
where explainer = $explainer
group by all
order by target, word
