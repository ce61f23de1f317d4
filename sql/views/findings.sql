-- What is wrong with the model or its labels, the gravest first. A run with nothing wrong has no rows.
create or replace temp view findings as
with found as (
    select * from _artefact_findings
    union all by name select * from _identity_findings
    union all by name select * from _slice_findings
    union all by name select * from _label_findings
    union all by name select * from _truncation_findings
    union all by name select * from _served_findings
    union all by name select * from _drift_findings
)

select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    kind,
    severity,
    target,
    cue,
    found.doc_count,
    impact,
    message,
    advice,
    command,
    examples,
    row_number() over (
        partition by run_id
        order by list_position(['high', 'medium', 'low'], severity), round(impact, 9) desc, kind, target, cue
    ) as rank
from found
inner join runs using (run_id);
