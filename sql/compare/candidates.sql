-- The words that are common enough to name, and changed enough to matter. A size is a change in a mean per document,
-- over that quantity's spread.
with spreads as (
    select
        *,
        (k0 / n0 + k1 / n1) / 2 as frequency,
        sqrt(frequency * (1 - frequency)) as frequency_spread,
        sqrt((q0 / n0 + q1 / n1) / 2) as share_spread
    from _compared_sums
    where greatest(k0, k1) >= $min_docs and least(n0, n1) > 0
)

select
    * exclude (frequency, frequency_spread, share_spread),
    if(frequency_spread > 0, abs(k1 / n1 - k0 / n0) / frequency_spread, 0) as frequency_size,
    if(share_spread > 0 and least(k0, k1) > 0, abs(s1 / k1 - s0 / k0) * frequency / share_spread, 0) as reliance_size,
    if(share_spread > 0, abs(s1 / n1 - s0 / n0) / share_spread, 0) as total_size
from spreads
where greatest(frequency_size, reliance_size, total_size) >= $min_effect
