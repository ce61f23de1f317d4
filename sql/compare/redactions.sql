select
    run_id,
    coalesce((settings -> 'redact')::varchar[], []) || coalesce((settings -> 'redact_pattern')::varchar[], []) as entries
from runs
