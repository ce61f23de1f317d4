-- The share of top-k tokens that two classes have in common, over all pairs of explained classes. Lower is better.
-- `ranking` names a table like class_tokens that also has a `slice`.
create or replace temp macro _token_overlap(ranking, largest_k) as table
-- It ranks them again, since `rank` would sort the whole vocabulary. `min_by` keeps from 1 to 999,999.
with tops as (
    select
        run_id,
        audit,
        model,
        window_start,
        explainer,
        method,
        slice,
        target,
        min_by(token_id, (-weight, token_id), least(greatest(largest_k::bigint, 1), 999999)) as token_ids
    from query_table(ranking)
    group by all
),

top_tokens as (
    -- In a list, a null slice joins with itself.
    select * exclude (token_ids), [slice] as slice_key, unnest(token_ids) as token_id, generate_subscripts(token_ids, 1) as rank
    from tops
),

class_pairs as (
    select
        run_id,
        audit,
        model,
        window_start,
        explainer,
        method,
        slice,
        slice_key,
        count(distinct target) * (count(distinct target) - 1) / 2 as pair_count
    from top_tokens
    group by all
    having pair_count > 0
),

-- A token that enters a class's top k makes one pair with each class that held it already.
entries as (
    select
        run_id,
        explainer,
        slice_key,
        rank,
        row_number() over (partition by run_id, explainer, slice_key, token_id order by rank) - 1 as new_count
    from top_tokens
),

gains as (
    select run_id, explainer, slice_key, rank as k, sum(new_count) as new_count from entries group by all
),

counts as (
    select
        sized.*,
        sum(coalesce(new_count, 0)) over (partition by run_id, explainer, slice_key order by k)::bigint as shared_count
    from (from class_pairs cross join range(1, largest_k::bigint + 1) as sizes (k)) as sized
    left join gains using (run_id, explainer, slice_key, k)
)

select * exclude (slice_key, pair_count), shared_count / (k * pair_count) as overlap
from counts;
