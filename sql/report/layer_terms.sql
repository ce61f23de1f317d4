-- Each layer's term of the scores of a document's strongest words, or patches.
with terms as (
    select * replace (coalesce(entity, -1) as entity) from layer_scores where run_id = $run_id and row_index in $rows
),

first_explainer as (
    select min(explainer) as explainer from terms
),

tokens as (
    select * replace (coalesce(entity, -1) as entity) from token_scores semi join first_explainer using (explainer)
    where run_id = $run_id and row_index in $rows and not is_special
),

words as (
    select * replace (coalesce(entity, -1) as entity) from word_scores semi join first_explainer using (explainer)
    where run_id = $run_id and row_index in $rows
),

units as (
    select
        tokens.row_index,
        tokens.explainer,
        tokens.target,
        tokens.entity,
        if(patch_row is null, word, token) as word,
        list(position order by position) as positions
    from tokens
    asof left join words
        on tokens.row_index = words.row_index
        and tokens.target = words.target
        and tokens.entity = words.entity
        and tokens.segment = words.segment
        and tokens.char_end > words.char_start
    group by 1, 2, 3, 4, 5, words.segment, words.char_start
    qualify
        row_number() over (
            partition by tokens.row_index, tokens.target, tokens.entity order by abs(sum(tokens.score)) desc, positions
        ) <= $word_count
)

select row_index, explainer, target, nullif(entity, -1) as entity, place, word, layer, sum(score) as score
from (select *, positions[1] as place, unnest(positions) as position from units)
inner join terms using (row_index, explainer, target, entity, position)
group by all
order by all
