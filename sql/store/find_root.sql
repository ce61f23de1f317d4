-- The views of a saliency-ops store, for any DuckDB client. Run this file in the store's folder, or from elsewhere
-- after `set variable store = '/path/to/store';`. Run it again to see the runs that have finished since.
-- After `set variable superseded = true;` the views also show the runs that later ones have replaced.

-- Brackets keep the path's own *, ? and [ from being read as a pattern.
set variable saliency_root = regexp_replace(coalesce(getvariable('store'), '.'), '([*?\[])', '[\1]', 'g') || '/';
