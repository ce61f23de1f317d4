-- The words that a report may show inside a passage: those in enough of one class's documents, and the language's
-- ordinary ones, which are in as many of the IDF table's and in a thousandth of it.
create or replace temp macro _quotable_words(run, min_doc_count) as table
select word from class_words where run_id = run and doc_count >= min_doc_count

union

select frequencies.term
from _stored('frequencies') as frequencies
inner join _runs as runs on frequencies.table_id = runs.word_idf.table_id
where runs.run_id = run and frequencies.doc_count >= greatest(min_doc_count, runs.word_idf.doc_count / 1000);
