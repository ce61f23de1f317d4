-- The documents that have each id of the table `given`. Where none has it as typed, it may have gained a ".0" from pandas,
-- or an apostrophe on its way to a spreadsheet.
create temp table _matches as
with spellings as (
    select id, given, id as spelling, true as is_as_typed from given
    union all
    select id, given, pseudonym, true from given  -- as a redacted run stores an id that is private
    union all
    select id, given, regexp_replace(id, '^(\d+)\.0+$|^''(.+)$', '\1\2') as mended, false from given where mended != id
)

select id, given, run_id, row_index, part_id, part_row, label, label_classes, predicted, predicted_classes
from _documents() as documents
inner join spellings on trim(documents.doc_id) = spellings.spelling
qualify is_as_typed or not bool_or(is_as_typed) over (partition by id)
