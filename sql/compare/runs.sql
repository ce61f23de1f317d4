select
    run_id,
    audit,
    model,
    series_id,
    window_start,
    window_end,
    timezone,
    classes,
    explainer_versions,
    rules,
    settings ->> 'target' as targets,
    foil,
    is_current,
    has_tokens,
    (select min(student) from students where students.run_id = runs.run_id and has_passed) as student
from runs
order by window_start, created_at, run_id
