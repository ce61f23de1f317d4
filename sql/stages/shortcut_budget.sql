-- The tokens that one explainer's games read, and the corpus's sizes. Between them, the two games read a whole text
-- for each step but the last, and a text of under 20 tokens has only as many distinct steps.
select
    coalesce(
        sum(token_count * (least(list_count(list_filter(token_is_special, lambda special: not special)), 20) - 1))
        filter (row_index in (select unnest($played::bigint[]))),
        0
    ) as game_tokens,
    coalesce(sum(token_count), 1) as token_count,
    coalesce(avg(token_count), 1) as mean_length,
    greatest(len(list_distinct(flatten(list(distinct predicted_classes)))), 1) as class_count
from _stored('documents')
where status = 'ok'
