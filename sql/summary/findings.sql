select rank, kind, severity, target, cue, doc_count, impact, message, advice, command, examples
from findings
where run_id = $run_id
order by rank
