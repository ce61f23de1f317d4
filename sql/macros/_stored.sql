-- A stored table whose rows each belong to a document, without the documents that are forgotten and not yet erased.
create or replace temp macro _stored(name) as table
select * from _stored_whole(name)
where len(_hidden()) = 0 or not list_contains(_hidden(), run_id || ':' || row_index);
