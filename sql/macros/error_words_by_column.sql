-- `slice` is the value of the kept column. Runs that did not keep it are left out.
create or replace temp macro error_words_by_column(kept) as table
select * from _error_words('column', kept);
