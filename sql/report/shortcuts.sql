-- Each class's first words that have flipped a prediction, strongest class first. Accepted ones take no other's place.
select
    target,
    words,
    doc_count,
    insertion_count,
    flip_rate,
    ci_low,
    ci_high,
    removal_rate,
    removal_ci_low,
    removal_ci_high,
    label_share,
    label_skew,
    is_accepted
from shortcuts
where run_id = $run_id and doc_count >= $min_doc_count and (flip_rate > 0 or removal_rate > 0)
qualify row_number() over (partition by target, is_accepted order by rank) <= $word_count
order by is_accepted, max(ci_low) filter (not is_accepted) over (partition by target) desc, target, rank
limit $row_count
