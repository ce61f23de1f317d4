-- The words and pairs of words that saliency holds most responsible for each class, in the order of their turns.
-- A word's share is its part of a document's positive scores. Dividing the sum of its shares by the root of its
-- number of documents lets neither a frequent word with small shares nor a word seen once come first.
create temp table nominees as
with drawn as (
    select row_index, predicted_classes, words
    from _stored('documents')
    where status = 'ok' and md5_number_lower($seed || ':' || row_index) / 2 ^ 64 <= $share
),

parts as (
    select row_index, target, word, score / sum(score) over (partition by row_index, target, explainer) as share
    from word_scores
    where score > 0 and md5_number_lower($seed || ':' || row_index) / 2 ^ 64 <= $share
),

shares as (
    select row_index, target, word, sum(share) as share
    from parts
    inner join drawn using (row_index)
    where list_contains(predicted_classes, target)
    group by all
),

frequencies as (
    select word, count(*) as doc_count
    from (select unnest(list_distinct(words)) as word from drawn)
    group by word
    having doc_count >= $min_doc_count * $share
),

singles as (
    select target, word, doc_count, sum(share) as total, round(total / sqrt(doc_count), 9) as strength
    from shares
    inner join frequencies using (word)
    group by target, word, doc_count
),

leaders as (
    select *
    from shares
    inner join singles using (target, word)
    qualify row_number() over (partition by row_index, target order by share desc, word) <= 5
),

-- A pair is as strong as the lesser of its words' gains from being together. Words that only agree gain nothing.
gains as (
    select
        target,
        list_sort([one.word, other.word]) as words,
        count(*) as pair_count,
        avg(one.share) - (one.total - sum(one.share)) / greatest(one.doc_count - pair_count, 1) as gain
    from leaders as one
    inner join leaders as other using (row_index, target)
    where one.word != other.word
    group by target, one.word, other.word, one.total, one.doc_count
    having pair_count >= $min_doc_count * $share
),

pairs as (
    select target, words, round(min(gain * sqrt(pair_count)), 9) as strength from gains group by all having strength > 0
),

-- A pair has every fourth turn, and each of its words is tried alone just before it.
pair_turns as (
    select target, words, 4 * row_number() over (partition by target order by strength desc, words) - 2 as turn from pairs
),

turns as (
    select target, [word] as words, row_number() over (partition by target order by strength desc, word) as turn from singles
    union all
    select target, [unnest(words)], turn from pair_turns
    union all
    select target, words, turn from pair_turns
)

select row_number() over (order by min(turn), len(words), target, words) as cue, target, words
from turns
group by target, words
qualify row_number() over (partition by target order by min(turn), len(words), words) <= $most
