create or replace temp macro metrics_by_class() as table
select * rename (slice as target) from _metrics('class', null);
