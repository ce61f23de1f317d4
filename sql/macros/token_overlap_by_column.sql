-- token_overlap within each value of a kept column. A slice in which only one class was explained has none.
create or replace temp macro token_overlap_by_column(kept) as table
with ranking as (
    select * from class_tokens_by_column(kept)
)

select * from _token_overlap('ranking', 100);
