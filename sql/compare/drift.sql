-- The squared distance between the two sides' mean shares, over the sum of their squared lengths. A sample's length
-- leaves out each document's product with itself, which would make small samples look far apart.
with products as (
    select
        explainer,
        target,
        n0,
        n1,
        sum(s0 * s1) / n0 / n1 as between_sides,
        if($is_same_corpus, sum(s0 * s0) / n0 / n0, sum(s0 * s0 - q0) / n0 / (n0 - 1)) as within_baseline,
        if($is_same_corpus, sum(s1 * s1) / n1 / n1, sum(s1 * s1 - q1) / n1 / (n1 - 1)) as within_run,
        count(*) filter (k0 + k1 >= $min_docs and least(n0, n1) > 0) as word_count
    from _compared_sums
    group by explainer, target, n0, n1
)

select
    explainer,
    target,
    n0 as baseline_doc_count,
    n1 as doc_count,
    word_count,
    case
        when least(n0, n1) > 1 and within_baseline + within_run > 1e-12
            then least(1, greatest(0, 1 - 2 * between_sides / (within_baseline + within_run)))
    end as drift
from products
order by explainer, target
