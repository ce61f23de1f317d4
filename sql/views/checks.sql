-- What each kind of finding was looked for in, and how small an effect would have been seen.
create or replace temp view checks as
with made as (
    select * from _artefact_checks
    union all by name select * from _identity_checks
    union all by name select * from _slice_checks
    union all by name select * from _label_checks
    union all by name select * from _truncation_checks
    union all by name select * from _served_checks
    union all by name select * from _drift_checks
)

select run_id, runs.audit, runs.model, runs.window_start, kind, tested_count, smallest_effect, message
from made
inner join runs using (run_id);
