-- The games' steps, each with its slice: by 'nothing', by 'class', or by the 'column' that is named in `kept`.
create or replace temp macro _sliced_steps(sliced_by, kept) as table
select *, if(sliced_by = 'class', target, null) as slice
from game_steps
where sliced_by != 'column'

union all

select game_steps.*, documents.meta[kept::varchar] as slice
from game_steps
inner join documents using (run_id, row_index)
where sliced_by = 'column' and map_contains(documents.meta, kept::varchar);
