-- Those of the words that some document still has.
select distinct unnest(list_intersect(words, $words::varchar[])) as word from _stored('documents')
