-- The inverse document frequency of a term that `doc_count` of `total` documents hold; null counts as none.
-- Where nothing was counted, as for patches, every term weighs the same.
create or replace temp macro _idf(doc_count, total) as if(total = 0, 1, ln((1 + total) / (1 + coalesce(doc_count, 0))));
