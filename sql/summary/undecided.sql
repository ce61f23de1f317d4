-- The cues that flip many predictions, and that the evidence shows neither to be fair nor to be artefacts.
select distinct on (word) word, target, flip_rate, ci_low
from shortcuts
where run_id = $run_id and verdict = 'unsure' and beats_neutral and ci_low >= $least_flips
order by ci_low desc, target, word
