-- What the candidate gains in each slice. They are those of the view _slice_rows, with the cues that either run tested.
with labelled as materialized (
    select * from _gate_rows where gain is not null
),

cells as (
    select row_index, unnest(map_keys(meta)) as kept, unnest(map_values(meta)) as cell from labelled
),

members as (
    select
        row_index,
        'column' as family,
        kept || if(coalesce(trim(cell), '') = '', ' is empty', ' = ' || cell) as name
    from cells
    union all
    select row_index, 'length', if(token_count < edge, 'fewer than ', 'at least ') || edge || ' tokens'
    from labelled
    inner join (select 1 << exponent as edge from range(3, 20) as exponents (exponent))
        on edge > (select min(token_count) from labelled) and edge <= (select max(token_count) from labelled)
    union all
    select distinct row_index, 'cue', word from _cue_holders
)

select
    family,
    name,
    count(*) as size,
    avg(current_score) as current,
    avg(candidate_score) as candidate,
    sum(gain) as gain_sum,
    sum(gain ^ 2) as square_sum
from members
inner join labelled using (row_index)
group by family, name
having least(size, (select count(*) from labelled) - size) >= $least
order by family, name
