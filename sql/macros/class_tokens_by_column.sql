-- class_tokens within each value of a kept column. It reads every token's score, where class_tokens reads stored sums.
create or replace temp macro class_tokens_by_column(kept) as table
with sliced as (
    select *, [not each for each in token_is_special] as is_plain, list_where(token_ids, is_plain) as plain_ids
    from _scored_by_column(kept)
),

-- As in _word_tallies, the rows without a score count a token's documents.
tallies as (
    select *, unnest(plain_ids || list_distinct(plain_ids)) as token_id, unnest(list_where(scores, is_plain)) as score from sliced
),

sums as (
    select
        run_id,
        explainer,
        slice,
        target,
        token_id,
        count(*) filter (score is null and is_counted) as doc_count,
        sum(score) as score_sum
    from tallies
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
    token_id,
    whole.token,
    sums.doc_count,
    sums.score_sum,
    whole.idf,
    whole.idf * sums.score_sum as weight,
    row_number() over (
        partition by run_id, explainer, sums.slice, target order by whole.idf * sums.score_sum desc, token_id
    ) as rank
from sums
inner join class_tokens as whole using (run_id, explainer, target, token_id);
