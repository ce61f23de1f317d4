-- How far the share of `hits` in n lies above that of `other_hits` in `other_n`, as a z-score: the root of the
-- likelihood-ratio statistic, and 0 if it is not above. Half a hit is taken off, which keeps it sound for small counts.
create or replace temp macro _excess_z(hits, n, other_hits, other_n) as
case
    when other_n > 0 and (hits - 0.5) * other_n > other_hits * n then sqrt(2 * greatest(
        0,
        _log_likelihood(hits - 0.5, n) + _log_likelihood(other_hits, other_n)
        - _log_likelihood(hits - 0.5 + other_hits, n + other_n)
    ))
    else 0
end;
