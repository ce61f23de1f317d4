-- The labelled documents of each slice: a kept column's value, the texts below or from some length, or a tested cue.
-- Slices of one `family` are of the same column, or are all lengths, or all cues.
create or replace temp view _slice_rows as
with labelled as materialized (
    select run_id, row_index, part_id, part_row, token_count, is_correct, probability
    from _documents()
    where status = 'ok' and is_correct is not null
),

cells as (
    select labelled.*, unnest(map_keys(corpus.meta)) as kept, unnest(map_values(corpus.meta)) as cell
    from labelled
    inner join _stored_whole('corpus') as corpus using (part_id, part_row)
),

-- Every power of two that parts a run's texts. A longer text has more entities to get wrong, which is no finding.
edges as (
    select run_id, edge
    from (select run_id, min(token_count) as shortest, max(token_count) as longest from labelled group by run_id)
    cross join (select 1 << exponent as edge from range(3, 20) as exponents (exponent))
    where shortest < edge and edge <= longest and run_id in (select run_id from runs where head != 'token-classification')
)

select
    run_id, row_index, is_correct, probability,
    'column ' || kept as family,
    kept || if(coalesce(trim(cell), '') = '', ' is empty', ' = ' || cell) as slice,
    1::double as weight
from cells

union all

select
    run_id, row_index, is_correct, probability,
    'length', if(token_count < edge, 'fewer than ', 'at least ') || edge || ' tokens', 1
from labelled
inner join edges using (run_id)

union all

select run_id, row_index, is_correct, probability, 'cue', word, weight
from labelled
inner join _cue_holders using (run_id, row_index);
