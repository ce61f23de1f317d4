-- `slice` is the value of the kept column. Runs that did not keep it are left out.
create or replace temp macro game_curves_by_column(kept) as table
select * from _game_curves('column', kept);
