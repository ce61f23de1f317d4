-- The rows on which both models try an identity: some of those that the finding's run swapped it in.
select coalesce(min_by(row_index, md5($seed || ':check:' || row_index), $most), []) as holders
from _gate_rows
semi join (select row_index from _stored('swaps') where run_id = $run_id and identity = $identity) using (row_index)
