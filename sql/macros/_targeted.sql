-- A stored table of results. A stored target is a class, an entity's number and a foil, which are parted here.
create or replace temp macro _targeted(name) as table
select
    * replace (split_part(target, chr(31), 1) as target),
    try_cast(split_part(target, chr(31), 2) as integer) as entity,
    nullif(split_part(target, chr(31), 3), '') as foil
from _stored(name);
