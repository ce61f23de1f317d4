-- The z-score that a one-sided test must pass when it is one of `tried` tests. Bonferroni's correction holds the chance of
-- any false finding among them to 1%. The normal quantile is Abramowitz and Stegun's formula 26.2.23, good to 0.0005.
create or replace temp macro _critical_z(tried) as
list_transform(
    [sqrt(-2 * ln(0.01 / greatest(tried, 1)))],
    lambda t: t - (2.515517 + 0.802853 * t + 0.010328 * t ^ 2) / (1 + 1.432788 * t + 0.189269 * t ^ 2 + 0.001308 * t ^ 3)
)[1];
