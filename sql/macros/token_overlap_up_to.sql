create or replace temp macro token_overlap_up_to(largest_k) as table
with ranking as (
    select *, null::varchar as slice from class_tokens
)

select * exclude (slice) from _token_overlap('ranking', largest_k);
