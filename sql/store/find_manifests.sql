create or replace temp macro _newest(pattern) as table
select arg_max(content, filename) as content
from read_text(getvariable('saliency_root') || pattern)
group by parse_dirpath(filename);

set variable saliency_empty = getvariable('saliency_root') || 'schemas/';

-- Each is read before the records that are written before it, so that all three fit together.
set variable saliency_erasing = (
    select coalesce(list(content), []) from read_text(getvariable('saliency_root') || 'erasing/*.json')
);
set variable saliency_log = (select coalesce(list(content), []) from _newest('log/*/*/*.json'));
set variable saliency_manifests = (select coalesce(list(content), []) from _newest('manifests/*/*.json'));
set variable saliency_decisions = (
    select coalesce(list(content), []) from read_text(getvariable('saliency_root') || 'decisions/*/*.json')
);
