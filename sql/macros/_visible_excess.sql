-- How far a share in n must lie above `other_share` in `other_n` to pass `critical_z` four times in five, or null if no
-- share would. It uses the arcsine of a share's root, whose variance is 1 / (4 n) whatever the share.
create or replace temp macro _visible_excess(n, other_n, other_share, critical_z) as
list_transform(
    [asin(sqrt(other_share)) + (critical_z + 0.84) * sqrt(1 / n + 1 / nullif(other_n, 0)) / 2],
    lambda angle: if(angle < pi() / 2, sin(angle) ^ 2 - other_share, null)
)[1];
