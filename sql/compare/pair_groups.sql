-- The pairs in groups of about so many tokens, each with its rows on both sides.
select list(pair_id) as pair_ids, list_distinct(list(baseline_row_index) || list(row_index)) as rows
from (
    select *, rowid as pair_id, sum(coalesce(token_count, 0)) over (order by row_index, rowid) as tokens_so_far
    from _compared_pairs
)
group by tokens_so_far // $token_count
order by min(tokens_so_far)
