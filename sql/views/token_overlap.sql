create or replace temp view token_overlap as
select * from token_overlap_up_to(100);
