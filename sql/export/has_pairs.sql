select count(text_pair) > 0 as has_pairs from documents
