-- The views of a saliency-ops store, for any DuckDB client. Run this file in the store's folder, or from elsewhere
-- after `set variable store = '/path/to/store';`. Run it again to see the runs that have finished since.

-- Brackets keep the path's own *, ? and [ from being read as a pattern.
set variable saliency_root = regexp_replace(coalesce(getvariable('store'), '.'), '([*?\[])', '[\1]', 'g') || '/';

set variable saliency_manifests = (
    with newest as (
        select arg_max(content, filename) as content
        from read_text(getvariable('saliency_root') || 'runs/*/manifests/*.json')
        group by parse_dirpath(filename)
    )

    select coalesce(list(content), [])
    from newest
);
