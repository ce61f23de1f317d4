-- The sums of _word_shares, which outlast a run's token rows. `target_doc_count` counts the class's explained documents.
create or replace temp view _class_shares as
select run_id, explainer, target, word, doc_count, share_sum, share_square_sum, target_doc_count
from _stored('word_sums');
