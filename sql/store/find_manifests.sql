create or replace temp macro _newest(pattern) as table
select arg_max(content, filename) as content
from read_text(getvariable('saliency_root') || pattern)
group by parse_dirpath(filename);

-- The log comes first, so that every run that it names has its manifest.
set variable saliency_log = (select coalesce(list(content), []) from _newest('log/*/*/*.json'));
set variable saliency_manifests = (select coalesce(list(content), []) from _newest('manifests/*/*.json'));
