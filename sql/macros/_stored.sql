-- One stored table. Hive detection is off, or a folder named like `label=1` above the store would overrule a column.
create or replace temp macro _stored_whole(name) as table
select * from read_parquet(_files(name), hive_partitioning = false);

-- One whose rows each belong to a document, without the documents that are forgotten and not yet erased.
create or replace temp macro _stored(name) as table
select * from _stored_whole(name)
where len(_hidden()) = 0 or not list_contains(_hidden(), run_id || ':' || row_index);
