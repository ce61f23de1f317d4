-- For each class of entity, how much of the evidence lies in the entities' own words, and how much in their context.
-- `own_share` is the mean over entities, and `context_count` counts those whose context weighs more than they do. The
-- lists have the top words among those in at least --min-doc-count documents.
create or replace temp view entity_evidence as
with shares as (
    select
        run_id,
        explainer,
        method,
        target,
        count(*) as entity_count,
        avg(own / nullif(own + context, 0)) as own_share,
        count(*) filter (context > own) as context_count
    from _entity_sides
    group by all
),

tops as (
    select
        run_id,
        explainer,
        target,
        min_by(word, rank, 10) filter (part = 'own') as own_words,
        min_by(word, rank, 10) filter (part = 'context') as context_words
    from entity_words
    inner join (select run_id, (settings ->> 'min_doc_count')::bigint as least_count from runs) using (run_id)
    where weight > 0 and doc_count >= coalesce(least_count, 1)
    group by run_id, explainer, target
)

select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    shares.* exclude (run_id),
    coalesce(own_words, []) as own_words,
    coalesce(context_words, []) as context_words
from shares
inner join runs using (run_id)
left join tops using (run_id, explainer, target);
