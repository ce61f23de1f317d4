-- Each word's sums on both sides: 0 is the baseline and 1 the run. Of a class's n documents k hold the word; s is the sum
-- of its shares in them, and q the sum of their squares.
create or replace temp table _compared_sums as
with stored as (
    select
        * replace (coalesce(($class_names::json::map(varchar, varchar))[target], target) as target),
        run_id in $baseline_ids as is_baseline
    from query_table($shares)
    where run_id in $run_ids and explainer in $explainers
),

classes as (
    select
        explainer,
        target,
        sum(if(is_baseline, target_doc_count, 0))::bigint as n0,
        sum(if(is_baseline, 0, target_doc_count))::bigint as n1
    from (select distinct run_id, is_baseline, explainer, target, target_doc_count from stored)
    group by all
),

words as (
    select
        explainer,
        target,
        word,
        sum(if(is_baseline, doc_count, 0))::bigint as k0,
        sum(if(is_baseline, 0, doc_count))::bigint as k1,
        sum(if(is_baseline, share_sum, 0)) as s0,
        sum(if(is_baseline, 0, share_sum)) as s1,
        sum(if(is_baseline, share_square_sum, 0)) as q0,
        sum(if(is_baseline, 0, share_square_sum)) as q1
    from stored
    group by all
)

select * from words inner join classes using (explainer, target)
