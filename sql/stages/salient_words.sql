-- The words and pairs of words that saliency holds most responsible for each class, in the order of their turns.
-- Only a word's excess over an even share counts, so "the" and "of" do not get in by being everywhere. Dividing by the
-- root of its number of documents lets neither a frequent word with a small excess nor a word seen once come first.
create temp table salient as
with singles as (
    select target, word, doc_count, sum(share) as total, round(sum(excess) / sqrt(doc_count), 9) as strength
    from word_shares
    inner join word_frequencies using (word)
    group by target, word, doc_count
),

leaders as not materialized (
    select row_index, target, word, share from word_shares where is_leader
),

together as (
    select
        target,
        [one.word, other.word] as words,
        count(*) as pair_count,
        [sum(one.share), sum(other.share)] as share_sums
    from leaders as one
    inner join leaders as other using (row_index, target)
    where one.word < other.word
    group by target, one.word, other.word
    having pair_count >= $least
),

-- A pair is as strong as the lesser of its words' gains from being together. Words that only agree gain nothing.
gains as (
    select
        target,
        words,
        pair_count,
        share_sum / pair_count - (total - share_sum) / greatest(doc_count - pair_count, 1) as gain,
        strength as own_strength
    from (select *, unnest(words) as word, unnest(share_sums) as share_sum from together)
    inner join singles using (target, word)
),

pairs as (
    select target, words, round(min(gain * sqrt(pair_count)), 9) as strength
    from gains
    group by all
    having strength > 0 and min(own_strength) > 0
),

-- A pair has every sixth round, and each of its words is tried alone just before it.
pair_rounds as (
    select *, 6 * row_number() over (partition by target order by strength desc, words) - 3 as round from pairs
),

rounds as (
    select target, [word] as words, strength, row_number() over (partition by target order by strength desc, word) as round
    from singles
    where strength > 0
    union all
    select target, [unnest(words)], strength, round from pair_rounds
    union all
    select target, words, strength, round from pair_rounds
)

select target, words, row_number() over (order by min(round), len(words), max(strength) desc, target, words) as turn
from rounds
group by target, words
qualify turn <= $most
