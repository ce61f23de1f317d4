-- The sentences that weigh most in a long document: one that the library too shows by sentence first.
select sentence, score, round(9 * abs(score) / max(abs(score)) over ())::int as shade
from sentence_scores
where run_id = $run_id and row_index = $row and explainer = $explainer and target = $target and entity is null and score != 0
qualify count(*) over () >= $least_count
order by abs(score) desc, segment, char_start
limit 5
