create or replace temp macro error_words() as table
select * exclude (slice) from _error_words('nothing', null);
