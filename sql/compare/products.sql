-- What a paired test needs beyond the stored sums: the products of a word's two shares in the same document.
-- It reads some of the pairs, and `rows` has their indexes on both sides.
-- They meet in a group and not in a join, which the planner may start on the word, and so square the rows.
with members as (
    select rowid as pair_id, unnest([baseline_run_id, run_id]) as run_id, unnest([baseline_row_index, row_index]) as row_index
    from _compared_pairs
    where rowid in $pair_ids
),

shares as (
    select run_id, row_index, coalesce(($class_names::json::map(varchar, varchar))[target], target) as target, word, share
    from _word_shares
    where
        run_id in $run_ids
        and row_index in $rows
        and explainer = $explainer
        and word in (select unnest($words::varchar[]))
),

products as (
    select target, word, product(share) as product
    from shares
    inner join members using (run_id, row_index)
    group by pair_id, target, word
    having count(*) = 2
)

select target, word, sum(product) as product_sum, count(*) as both_count
from products
group by all
