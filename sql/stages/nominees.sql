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
    select target, word, round(sum(share) / sqrt(any_value(doc_count)), 9) as strength
    from shares
    inner join frequencies using (word)
    group by all
),

leaders as (
    select * from shares qualify row_number() over (partition by row_index, target order by share desc, word) <= 5
),

pairs as (
    select target, [one.word, other.word] as words, round(sum(least(one.share, other.share)) / sqrt(count(*)), 9) as strength
    from leaders as one
    inner join leaders as other using (row_index, target)
    where one.word < other.word
    group by all
    having count(*) >= $min_doc_count * $share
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
