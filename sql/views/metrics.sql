-- Each explainer's figure on each metric, with its 95% interval.
create or replace temp view metrics as
select * exclude (slice) from _metrics('nothing', null);
