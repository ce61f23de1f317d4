-- The inverse document frequency of a term that `doc_count` of `total` documents hold; null counts as none.
create or replace temp macro _idf(doc_count, total) as ln((1 + total) / (1 + coalesce(doc_count, 0)));
