select kind, severity, target, cue, doc_count, impact, message, advice
from findings
where run_id = $run_id and rank = $rank
