-- Each window's drift, as `saliency compare` forms it: the squared distance between its mean word shares and those of
-- its baseline, over the sum of their squared lengths. 0 is the baseline and 1 the window. Of a class's n documents, s
-- sums a word's shares and q their squares. Unless both sides are the same texts, a length leaves out each document's
-- product with itself.
with windows as (
    select unnest(
        from_json($windows, '[{"window_id": "text", "baseline": "text[]", "is_same_corpus": "bool"}]'), recursive := true
    )
),

shares as (
    select window_id, is_same_corpus, run_id, run_id = window_id as is_own, class, _class_shares.* exclude (run_id)
    from (select *, unnest(list_append(baseline, window_id)) as run_id from windows)
    inner join _class_shares using (run_id)
    inner join unnest($classes) as asked (class) on lower(target) = lower(class)
    where explainer = $explainer
),

sizes as (
    select window_id, class, sum(if(is_own, 0, target_doc_count)) as n0, sum(if(is_own, target_doc_count, 0)) as n1
    from (select distinct window_id, class, run_id, is_own, target_doc_count from shares)
    group by all
),

sums as (
    select
        window_id,
        is_same_corpus,
        class,
        word,
        sum(if(is_own, 0, share_sum)) as s0,
        sum(if(is_own, share_sum, 0)) as s1,
        sum(if(is_own, 0, share_square_sum)) as q0,
        sum(if(is_own, share_square_sum, 0)) as q1
    from shares
    group by all
),

products as (
    select
        window_id,
        class,
        sum(s0 * s1) / n0 / n1 as between_sides,
        if(is_same_corpus, sum(s0 * s0) / n0 / n0, sum(s0 * s0 - q0) / n0 / (n0 - 1))
        + if(is_same_corpus, sum(s1 * s1) / n1 / n1, sum(s1 * s1 - q1) / n1 / (n1 - 1)) as within_sides
    from sums
    inner join sizes using (window_id, class)
    where least(n0, n1) > 1
    group by window_id, is_same_corpus, class, n0, n1
)

select run_id, window_start, class, least(1, greatest(0, 1 - 2 * between_sides / within_sides)) as drift
from products
inner join runs on run_id = window_id
where within_sides > 1e-12
order by window_start, class
