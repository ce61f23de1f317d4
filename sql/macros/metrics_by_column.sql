-- `slice` is the value of the kept column. Runs that did not keep it are left out.
create or replace temp macro metrics_by_column(kept) as table
select * from _metrics('column', kept);
