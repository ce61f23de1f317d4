-- Each distinct word of a document. Its share is its score over the sum of all the document's word scores, taken
-- without their signs. So it lies from -1 to 1, whatever the scale of the model or explainer. Where a document
-- has several entities of a class, it is the mean of their shares.
create or replace temp view _word_shares as
with scored as (
    select
        run_id,
        explainer,
        method,
        target,
        row_index,
        words,
        _scores_by_word(scores, word_token_starts, word_token_ends) as word_scores,
        list_sum(list_transform(word_scores, lambda score: abs(score))) * coalesce(entity_count, 1) as total
    from _scored_documents
    left join _entity_counts using (run_id, explainer, target, row_index)
),

-- Whatever else is worked out beside an `unnest` is worked out again for each of its rows.
occurrences as (
    select * exclude (words, word_scores), unnest(words) as word, unnest(word_scores) as score from scored
)

select run_id, explainer, method, target, row_index, word, sum(score) as score, sum(if(total > 0, score / total, 0)) as share
from occurrences
group by all;
