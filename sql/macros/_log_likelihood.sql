-- The log-likelihood of `hits` in n under their own share.
create or replace temp macro _log_likelihood(hits, n) as
case when hits > 0 and hits < n then hits * ln(hits / n) + (n - hits) * ln(1 - hits / n) else 0 end;
