-- Half the width of the 95% Student interval for a mean of n values; null for a single value.
-- The quantile comes from a table up to 5 degrees of freedom, and beyond from its series in 1 / (n - 1).
create or replace temp macro _margin_of_error(deviation, n) as
deviation / sqrt(n) * case
    when n > 6 then 1.959964 + 2.372271 / (n - 1) + 2.822499 / (n - 1) ^ 2 + 2.555850 / (n - 1) ^ 3 + 1.589534 / (n - 1) ^ 4
    when n > 1 then [12.706205, 4.302653, 3.182446, 2.776445, 2.570582][n - 1]
end;
