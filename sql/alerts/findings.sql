select kind, severity, target, cue, impact, message
from findings
where run_id = $run_id and severity in $severities
order by rank
