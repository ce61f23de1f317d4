-- The sums of several groups of shards, as if they had been one.
create or replace temp table _partial_sums as
select columns(lambda name: not regexp_matches(name, '_(count|sum)$')), sum(columns('.*_(count|sum)$'))
from _partial_sums
group by all
