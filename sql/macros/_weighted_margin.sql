-- An aggregate: half the width of the 95% interval for a weighted mean, from each value's distance to that mean.
-- The degrees of freedom come from Kish's effective sample size. With equal weights it is Student's interval.
create or replace temp macro _effective_size(weight) as greatest(2, round(sum(weight) ^ 2 / sum(weight ^ 2))::bigint);

create or replace temp macro _weighted_margin(distance, weight) as
_margin_of_error(
    sqrt(_effective_size(weight) * sum((weight * distance) ^ 2) * count(*) / nullif(count(*) - 1, 0)) / sum(weight),
    _effective_size(weight)
);
