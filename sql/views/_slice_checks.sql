create or replace temp view _slice_checks as
select run_id, '' as kind, 0::bigint as tested_count, 0::double as smallest_effect, '' as message from runs where false;
