-- What a word adds to a class in the average document that was wrongly given that class, against the average one that
-- was rightly given it. A document without the word counts as 0, so a word gains by being commoner or by weighing more.
-- Of a token classifier, entities are counted in the place of documents.
create or replace temp macro _error_words(sliced_by, kept) as table
with judged as (
    select *
    from (select * replace (coalesce(entity, -1) as entity) from _sliced('_scored_documents', sliced_by, kept))
    inner join (select * replace (coalesce(entity, -1) as entity) from _verdicts())
        using (run_id, row_index, target, entity)
),

-- The rows without a word count all the documents.
sums as (
    select
        run_id,
        explainer,
        slice,
        target,
        word,
        count(*) filter (score is null and not is_right) as wrong_count,
        count(*) filter (score is null and is_right) as right_count,
        coalesce(sum(score) filter (not is_right), 0) as wrong_sum,
        coalesce(sum(score) filter (is_right), 0) as right_sum
    from _word_tallies('judged')
    group by run_id, explainer, slice, target, word
),

means as (
    select
        * exclude (wrong_sum, right_sum),
        wrong_sum / nullif(max(wrong_count) over class, 0) as wrong_score,
        right_sum / greatest(max(right_count) over class, 1) as right_score
    from sums
    window class as (partition by run_id, explainer, slice, target)
),

weighted as (
    select
        run_id,
        whole.audit,
        whole.model,
        whole.window_start,
        explainer,
        whole.method,
        means.* exclude (run_id, explainer),
        whole.idf,
        whole.idf * (wrong_score - right_score) as weight
    from means
    inner join class_words as whole using (run_id, explainer, target, word)
    where wrong_count > 0
)

select *, row_number() over (partition by run_id, explainer, slice, target order by weight desc, word) as rank
from weighted;
