-- For each class, the entity that rests most on its own words, and the one that rests most on its context.
with sides as (
    select target, {'row_index': row_index, 'entity': entity} as place, own - context as lead, own / (own + context) as own_share
    from _entity_sides
    where run_id = $run_id and explainer = $explainer and target in $targets and own + context > 0 and $sampled
)

select target, place.row_index, place.entity, own_share, found.char_start as centre
from sides
inner join (select * from entities where run_id = $run_id) as found
    on place.row_index = found.row_index and place.entity = found.entity
qualify
    row_number() over (partition by target order by lead desc, place) = 1
    or row_number() over (partition by target order by lead, place) = 1
order by target, lead desc
