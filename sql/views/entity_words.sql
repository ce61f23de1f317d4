-- Each word's scores for a class of entity, apart for where it is the entity's `own` word and where it is its `context`.
create or replace temp view entity_words as
with sums as (
    select
        scores.run_id,
        scores.explainer,
        scores.target,
        if(scores.char_start < found.char_end and scores.char_end > found.char_start, 'own', 'context') as part,
        scores.word,
        count(distinct scores.row_index) as doc_count,
        sum(scores.score) as score_sum
    from word_scores as scores
    inner join _stored('entities') as found
        on scores.run_id = found.run_id and scores.row_index = found.row_index and scores.entity = found.entity
    group by all
)

select
    run_id,
    whole.audit,
    whole.model,
    whole.window_start,
    explainer,
    whole.method,
    target,
    sums.part,
    word,
    sums.doc_count,
    sums.score_sum,
    whole.idf,
    whole.idf * sums.score_sum as weight,
    row_number() over (partition by run_id, explainer, target, sums.part order by whole.idf * sums.score_sum desc, word) as rank
from sums
inner join class_words as whole using (run_id, explainer, target, word);
