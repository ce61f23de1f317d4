-- Each layer's term of the scores of a document's strongest words, or patches.
with terms as (
    select * from layer_scores where run_id = $run_id and row_index in $rows
),

first_explainer as (
    select min(explainer) as explainer from terms
),

tokens as (
    select * from token_scores semi join first_explainer using (explainer)
    where run_id = $run_id and row_index in $rows and not is_special
),

words as (
    select * from word_scores semi join first_explainer using (explainer)
    where run_id = $run_id and row_index in $rows
),

units as (
    select
        tokens.row_index,
        tokens.explainer,
        tokens.target,
        if(patch_row is null, word, token) as word,
        list(position order by position) as positions
    from tokens
    asof left join words
        on tokens.row_index = words.row_index
        and tokens.target = words.target
        and tokens.segment = words.segment
        and tokens.char_end > words.char_start
    group by 1, 2, 3, 4, words.segment, words.char_start
    qualify
        row_number() over (partition by tokens.row_index, tokens.target order by abs(sum(tokens.score)) desc, positions)
        <= $word_count
)

select row_index, explainer, target, place, word, layer, sum(score) as score
from (select *, positions[1] as place, unnest(positions) as position from units)
inner join terms using (row_index, explainer, target, position)
group by all
order by all
