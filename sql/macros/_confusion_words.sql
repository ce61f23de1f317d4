-- The view confusion_words. It is a macro, so that the report can give it a sample of the scores.
create or replace temp macro _confusion_words() as table
with cells as (
    select run_id, row_index, documents.label_classes[1] as label, documents.predicted, runs.foil as asked
    from _documents() as documents
    inner join runs using (run_id)
    where documents.is_correct is not null and runs.head in ('single-label', 'one-logit')
),

-- A document may have scores for several classes, of which the fittest speak for it.
fittest as (
    select
        run_id,
        row_index,
        explainer,
        label,
        predicted,
        arg_min(target, _fitness(target, foil, asked, predicted, label)) as target
    from _targeted('scores')
    inner join cells using (run_id, row_index)
    where reason is null
    group by run_id, row_index, explainer, label, predicted
),

chosen as (
    select scored.* exclude (label, predicted), fittest.label, fittest.predicted
    from _scored_documents as scored
    inner join fittest using (run_id, row_index, explainer, target)
),

-- The rows without a word count all of a cell's documents.
sums as (
    select
        run_id,
        explainer,
        label,
        predicted,
        word,
        count(*) filter (score is null) as doc_count,
        count(*) filter (score is null and foil in (label, predicted)) as contrast_count,
        sum(if(target = predicted, score, -score)) as score_sum
    from _word_tallies('chosen')
    group by run_id, explainer, label, predicted, word
),

counted as (
    select *, max(doc_count) over (partition by run_id, explainer, label, predicted) as cell_count from sums
),

-- By way of class_words, which leaves out the words that are being erased, and in a report the private ones.
known as (
    select run_id, audit, model, window_start, explainer, method, word, any_value(idf) as idf from class_words group by all
)

select
    run_id,
    audit,
    model,
    window_start,
    explainer,
    method,
    label,
    predicted,
    word,
    cell_count,
    doc_count,
    contrast_count,
    score_sum,
    score_sum / cell_count as score,
    idf,
    idf * score_sum as weight,
    row_number() over (partition by run_id, explainer, label, predicted order by weight desc, word) as rank
from counted
inner join known using (run_id, explainer, word);
