-- What the alerts found, when the run was last audited with any. `rank` is 1 for each alert's gravest finding.
create or replace temp view alerts as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    found.alert,
    found.rank,
    found.message,
    found.explainer,
    split_part(found.explainer, ':', 1) as method,
    found.target,
    found.word,
    found.value
from _stored_whole('alerts') as found
inner join runs using (run_id);
