create or replace temp view game_curves as
select * exclude (slice) from _game_curves('nothing', null);
