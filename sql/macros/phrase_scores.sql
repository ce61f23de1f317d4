-- The documents that hold a word or a phrase, given as its words in lower case, with the sum of its scores for each
-- explainer and target. Those are null where a document has no scores.
create or replace temp macro phrase_scores(wanted) as table
with holders as (
    select
        run_id,
        row_index,
        doc_id,
        word_token_starts,
        word_token_ends,
        list_filter(
            list_where(generate_series(1, len(words)), list_transform(words, lambda word: word = wanted[1])),
            lambda first: list_transform(range(len(wanted)), lambda place: words[first + place]) = wanted
        ) as firsts
    from _stored('documents')
    where list_has_all(words, wanted) and contains(array_to_string(words, ''), array_to_string(wanted, ''))
)

select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    row_index,
    doc_id,
    explainer,
    method,
    target,
    entity,
    scored.foil,
    list_sum(list_transform(
        firsts, lambda first: _span_sum(scores, word_token_starts[first], word_token_ends[first + len(wanted) - 1])
    )) as score
from holders
inner join runs using (run_id)
left join (from _targeted('scores') where reason is null) as scored using (run_id, row_index);
