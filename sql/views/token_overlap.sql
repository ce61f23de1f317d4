-- For each explainer and k from 1 to 100, the share of their top k tokens that the classes have in common.
create or replace temp view token_overlap as
select * from token_overlap_up_to(100);
