-- Whether each of these documents lost a cue of a class or gained one, when its prediction flipped.
select distinct row_index, target as about, action
from interventions
where run_id = $run_id and row_index in $rows and is_flipped
