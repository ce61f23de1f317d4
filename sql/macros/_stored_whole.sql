-- One stored table. Hive detection is off, or a folder named like `label=1` above the store would overrule a column.
create or replace temp macro _stored_whole(name) as table
select * from read_parquet(_files(name), hive_partitioning = false);
