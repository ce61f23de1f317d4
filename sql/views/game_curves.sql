-- A row for each explainer, game and step, with the accuracy there.
create or replace temp view game_curves as
select * exclude (slice) from _game_curves('nothing', null);
