-- The rows that the candidate breaks, the surest first. With no labels at all, those that it changes.
select row_index, label, was_right, is_right
from _gate_rows
where if((select count(gain) from _gate_rows) > 0, is_broken, is_changed)
order by gain, sureness desc, row_index
limit $most
