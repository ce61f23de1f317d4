-- How far the share of `hits` in n lies above that of `other_hits` in `other_n`, as a z-score in the manner of _share_z.
create or replace temp macro _gap_z(hits, n, other_hits, other_n) as
list_transform(
    [(hits + other_hits) / (n + other_n)],
    lambda pooled: sqrt(_share_z(hits, n, pooled) ^ 2 + _share_z(other_n - other_hits, other_n, 1 - pooled) ^ 2)
)[1];
