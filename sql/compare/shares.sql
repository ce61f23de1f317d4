-- The sums of runs that will be compared again and again, so that their files are read once.
create or replace temp table _compared_shares as
select * from _class_shares where run_id in $run_ids
