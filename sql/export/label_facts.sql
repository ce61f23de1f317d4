-- How many labels there are to judge, and which inputs the documents have.
select
    count(*) as label_count,
    count(text) > 0 as has_text,
    count(text_pair) > 0 as has_text_pair,
    count(image) > 0 as has_image
from _label_doubts
inner join documents using (run_id, row_index)
