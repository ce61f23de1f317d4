create or replace temp macro game_curves_by_class() as table
select * rename (slice as target) from _game_curves('class', null);
