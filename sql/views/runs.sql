-- One model over one set of rows.
create or replace temp view runs as
select * exclude (token_idf, word_idf, foil), foil from _runs;
