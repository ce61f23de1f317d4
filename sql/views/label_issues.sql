-- The labels that the model contradicts, the most doubtful first, with the words that speak against them.
create or replace temp view label_issues as
with doubts as materialized (
    select run_id, row_index, doc_id, label, suggested, score, support, doubted_class, rival_class, runs.foil as asked
    from _label_doubts
    inner join runs using (run_id)
    where support is not null
),

-- A word speaks against a label if it speaks for the class that the model prefers, or against the label's own class.
evidence as (
    select
        run_id,
        row_index,
        scores.explainer,
        scores.method,
        _fitness(scores.target, scores.foil, doubts.asked, doubts.rival_class, doubts.doubted_class) as fitness,
        scores.word,
        sum(if(scores.target = doubts.rival_class, scores.score, -scores.score)) as weight
    from word_scores as scores
    inner join doubts using (run_id, row_index)
    where fitness is not null
        and scores.method != 'random'
        and not regexp_full_match(scores.word, '\pP+')
    group by all
),

-- The scores of two explainers cannot be added, so one speaks for each document: gates, where it was run.
strongest as (
    select
        run_id,
        row_index,
        coalesce((list(word order by weight desc, word) filter (weight > 0))[:5], []) as words
    from evidence
    group by run_id, row_index, explainer, method, fitness
    qualify row_number() over (partition by run_id, row_index order by fitness, method != 'gates', explainer) = 1
)

select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    row_index,
    doubts.doc_id,
    doubts.label,
    doubts.suggested,
    doubts.score,
    strongest.words,
    row_number() over (partition by run_id order by doubts.support, row_index) as rank
from doubts
inner join runs using (run_id)
left join strongest using (run_id, row_index);
