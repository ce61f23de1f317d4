-- Each cue that was tried, while enough documents hold it: some may have been forgotten since.
-- The user's own suspects, which have a row of weight 0, need no documents.
create or replace temp view _cues as
-- The plan has each class's share of the labels, which late labels change.
with late_shares as (
    select run_id, target, avg(list_contains(label_classes, target)::int) as base_share
    from (select run_id, unnest(classes) as target from runs where head != 'regression') as targets
    semi join _stored_whole('labels') using (run_id)
    inner join _documents() using (run_id)
    where status = 'ok'
    group by all
)

select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    cues.cue,
    cues.target,
    array_to_string(cues.words, ' + ') as word,
    cues.words,
    round(sum(cues.weight))::bigint as doc_count,
    bool_or(cues.weight = 0) as is_suspect,
    avg(cues.is_predicted::int) as predicted_share,
    avg(cues.is_label::int) as label_share,
    label_share - coalesce(any_value(late_shares.base_share), any_value(cues.base_share)) as label_skew,
    _is_accepted(cues.words, any_value(runs.accepted)) as is_accepted
from _planned_cues() as cues
inner join runs using (run_id)
left join late_shares using (run_id, target)
where cues.words is not null
group by run_id, runs.audit, runs.model, runs.window_start, cues.cue, cues.target, cues.words
having round(sum(cues.weight)) >= any_value(coalesce((runs.settings ->> 'min_doc_count')::bigint, 1))
    or bool_or(cues.weight = 0);
