-- A view's rows, each with its slice: by 'nothing', by 'class', or by the 'column' that is named in `kept`.
create or replace temp macro _sliced(view_name, sliced_by, kept) as table
select *, if(sliced_by = 'class', target, null) as slice
from query_table(view_name)
where sliced_by != 'column'

union all

select unsliced.*, slices.slice
from query_table(view_name) as unsliced
inner join (
    -- Without `distinct`, DuckDB joins the view's rows to each table behind `documents`, and holds them all each time.
    select distinct run_id, row_index, meta[kept::varchar] as slice
    from documents
    where
        sliced_by = 'column'
        and case
            when map_contains(meta, kept::varchar) then true
            when kept::varchar in (select unnest(from_json(settings -> 'keep', '["varchar"]')) from runs) then false
            else error('No run kept a column named ' || coalesce(kept::varchar, 'null') || '. Give the name as it was typed after --keep.')
        end
) as slices using (run_id, row_index);
