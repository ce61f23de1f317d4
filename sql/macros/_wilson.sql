-- One end of the 95% Wilson interval for a share of `hits` in n: the lower for a `side` of -1, and the upper for 1.
create or replace temp macro _wilson(hits, n, side) as
case
    when n = 0 then null
    when hits = if(side < 0, 0, n) then hits / n
    else (hits + 1.959964 ^ 2 / 2 + side * 1.959964 * sqrt(hits * (n - hits) / n + 1.959964 ^ 2 / 4)) / (n + 1.959964 ^ 2)
end;
