-- All that the views are made from, as one text. A stored file that changes gets a new name.
select (list(shown), getvariable('saliency_files'), _hidden())::varchar
from (select * exclude (is_current) from _runs) as shown
