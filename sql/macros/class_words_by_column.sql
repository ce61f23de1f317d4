-- class_words within each value of a kept column. It reads every word's score, where class_words reads stored sums.
create or replace temp macro class_words_by_column(kept) as table
with sliced as (
    select * from _scored_by_column(kept)
),

sums as (
    select
        run_id,
        explainer,
        slice,
        target,
        word,
        count(*) filter (score is null and is_counted) as doc_count,
        sum(score) as score_sum
    from _word_tallies('sliced')
    group by all
)

select
    run_id,
    whole.audit,
    whole.model,
    whole.window_start,
    explainer,
    whole.method,
    sums.slice,
    target,
    word,
    sums.doc_count,
    sums.score_sum,
    whole.idf,
    whole.idf * sums.score_sum as weight,
    row_number() over (
        partition by run_id, explainer, sums.slice, target order by whole.idf * sums.score_sum desc, word
    ) as rank
from sums
inner join class_words as whole using (run_id, explainer, target, word);
