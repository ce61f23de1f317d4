-- Where each text of these documents scores highest.
select row_index, target, segment, arg_max(char_start, (score, -char_start)) as centre, entity
from word_scores
where run_id = $run_id and explainer = $explainer and row_index in $rows
group by all
order by all
