select
    count(*) as row_count,
    count(*) filter (is_changed) as changed_count,
    _wilson(changed_count, row_count, 1) as most_changed_share,
    count(gain) as labelled_count,
    avg(current_score) as current,
    avg(candidate_score) as candidate,
    count(*) filter (is_fixed) as fixed_count,
    count(*) filter (is_broken) as broken_count,
    coalesce(sum(gain), 0) as gain_sum,
    coalesce(sum(gain ^ 2), 0) as square_sum
from _gate_rows
