-- One value per document and metric. Their mean by `sample_weight` is the metric, and their spread gives its interval.
create or replace temp macro _document_metrics(sliced_by, kept) as table
select * from _document_areas(sliced_by, kept)
union all by name
select * from _document_results(sliced_by, kept);
