create or replace temp view _slice_findings as
select
    run_id, '' as kind, '' as severity, '' as target, '' as cue, 0::bigint as doc_count, 0::double as impact,
    '' as message, '' as advice, '' as command, []::bigint[] as examples
from runs
where false;
