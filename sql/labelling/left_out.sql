select
    count(*) as unknown_count,
    min(id) as unknown,
    if(count(*) = (select count(*) from given), (select doc_id from _stored('documents') limit 1), null) as stored,
    (select count(*) from _ambiguous) as ambiguous_count,
    (select min(id) from _ambiguous) as ambiguous
from given
anti join _matches using (id)
