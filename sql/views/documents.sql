-- Every input row: explained, or with the reason why not.
create or replace temp view documents as
with failures as (
    select
        run_id,
        row_index,
        min(if(target is null, 'skipped', 'failed')) as status,
        min(if(target is null, reason, explainer || ': ' || reason)) as reason
    from _stored('scores')
    where reason is not null
    group by all
)

select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    row_index,
    documents.doc_id,
    corpus.text,
    documents.label,
    documents.predicted,
    documents.probability,
    documents.logits,
    documents.token_count,
    documents.is_truncated,
    coalesce(failures.status, documents.status) as status,
    coalesce(documents.reason, failures.reason) as reason,
    corpus.meta,
    corpus.source,
    corpus.text_pair,
    corpus.image,
    documents.is_correct,
    documents.value,
    documents.answer_start,
    documents.answer_end,
    documents.unread_count,
    documents.window_count,
    answers.served
from _documents() as documents
inner join runs using (run_id)
inner join _stored_whole('corpus') as corpus using (part_id, part_row)
left join _stored_whole('served') as answers using (run_id, row_index)
left join failures using (run_id, row_index);
