-- Each word's part of a document's positive scores for a predicted class, averaged over the explainers, in some rows.
-- `excess` is what it has beyond an even part. `place` is where it scores highest. A word that is too rare
-- to be named is left out, and of the others a document's first five lead it.
with scored as (
    select
        row_index,
        target,
        words,
        word_char_starts,
        word_char_ends,
        list_transform(word_token_starts, lambda first: token_segments[first + 1]) as segments,
        _scores_by_word(scores, word_token_starts, word_token_ends) as word_scores
    from _scored_documents
    where row_index >= $first
        and row_index < $stop
        and md5_number_lower($seed || ':' || row_index) / 2 ^ 64 <= $share
        and list_contains(predicted_classes, target)
),

totals as (
    select
        *,
        list_sum(list_transform(word_scores, lambda score: greatest(score, 0))) as total,
        count(*) filter (total > 0) over (partition by row_index, target) as explainer_count
    from scored
),

occurrences as (
    select
        row_index,
        target,
        total,
        explainer_count,
        1 / len(words) as even_share,
        unnest(words) as word,
        unnest(word_scores) as score,
        unnest(segments) as segment,
        unnest(word_char_starts) as char_start,
        unnest(word_char_ends) as char_end
    from totals
    where total > 0
),

shares as (
    select
        row_index,
        target,
        word,
        round(sum(greatest(score, 0) / total) / explainer_count, 9) as share,
        round(sum(greatest(score, 0) / total - even_share) / explainer_count, 9) as excess,
        arg_max({'segment': segment, 'char_start': char_start, 'char_end': char_end}, (score, char_start)) as place
    from occurrences
    semi join word_frequencies using (word)
    group by row_index, target, word, explainer_count
)

select *, share > 0 and row_number() over (partition by row_index, target order by share desc, word) <= 5 as is_leader
from shares
