-- The sums of _word_shares, which outlast a run's token rows. `target_doc_count` counts the class's explained documents.
create or replace temp view _class_shares as
select run_id, explainer, target, word, doc_count, share_sum, share_square_sum, target_doc_count
from _stored_whole('word_sums') as sums
where len(_hidden()) = 0
    or sums.doc_count > (select max(erasing_count) from _sum_files where _sum_files.run_id = sums.run_id);
