create or replace temp view metrics as
select * exclude (slice) from _metrics('nothing', null);
