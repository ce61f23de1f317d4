-- A stored table of results. An entity's stored target is its class and its number, which are parted here.
create or replace temp macro _targeted(name) as table
select
    * replace (split_part(target, chr(31), 1) as target),
    try_cast(split_part(target, chr(31), 2) as integer) as entity
from _stored(name);
