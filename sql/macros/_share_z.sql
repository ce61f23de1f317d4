-- How far a count of `hits` in n lies above the share `expected`, as a z-score: the root of the likelihood-ratio
-- statistic, or 0 if it is not above. Half a hit is taken off, which keeps the test sound for small counts.
create or replace temp macro _share_z(hits, n, expected) as
case
    when hits - 0.5 > n * expected
        then sqrt(greatest(0, _deviance(hits - 0.5, n * expected) + _deviance(n - hits + 0.5, n * (1 - expected))))
    else 0
end;
