-- The share of top-k tokens that two classes have in common, over all pairs of explained classes. Lower is better.
create or replace temp macro token_overlap_up_to(largest_k) as table
with top_tokens as (
    select * from class_tokens where rank <= largest_k
),

class_pairs as (
    select
        run_id,
        audit,
        model,
        window_start,
        explainer,
        method,
        count(distinct target) * (count(distinct target) - 1) / 2 as pair_count
    from top_tokens
    group by all
    having pair_count > 0
),

shared_tokens as (
    select run_id, explainer, greatest(one.rank, other.rank) as least_k
    from top_tokens as one
    inner join top_tokens as other using (run_id, explainer, token_id)
    where one.target < other.target
),

counts as (
    select class_pairs.*, sizes.k, count(*) filter (shared_tokens.least_k <= sizes.k) as shared_count
    from class_pairs
    cross join range(1, largest_k + 1) as sizes (k)
    left join shared_tokens using (run_id, explainer)
    group by all
)

select * exclude (pair_count), shared_count / (k * pair_count) as overlap
from counts;
