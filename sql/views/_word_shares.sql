-- Each distinct word of a document. Its share is its score over the sum of all the document's word scores, taken
-- without their signs. So it lies from -1 to 1, whatever the scale of the model or explainer.
create or replace temp view _word_shares as
with scored as (
    select
        run_id,
        explainer,
        method,
        target,
        row_index,
        words,
        list_transform(word_token_starts, lambda first, i: list_sum(scores[first + 1:word_token_ends[i]])) as word_scores
    from _scored_documents
),

occurrences as (
    select
        * exclude (words, word_scores),
        list_sum(list_transform(word_scores, lambda score: abs(score))) as total,
        unnest(words) as word,
        unnest(word_scores) as score
    from scored
)

select run_id, explainer, method, target, row_index, word, sum(score) as score, sum(if(total > 0, score / total, 0)) as share
from occurrences
group by all;
