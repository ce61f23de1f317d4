-- While an erasure is recorded, the views also hide the rarest words. Once the files have lost their rows, they need not.
create or replace macro _hidden() as []::varchar[];
update _sum_files set erasing_count = 0;
