-- The documents that have each id of the table `given`. A redacted run stores a private id as its pseudonym.
-- pandas writes whole numbers with ".0" once their column has a gap, and `given` has them without.
create temp table _matches as
select id, given, run_id, row_index, part_id, part_row, label, label_classes, predicted, predicted_classes
from _documents() as documents
inner join (select id, given, unnest(list_distinct([id, pseudonym])) as spelling from given)
    on regexp_replace(trim(documents.doc_id), '^(\d+)\.0+$', '\1') = spelling
