-- A run of a series is current while it is the newest entry of its window's log.
create or replace temp table _shown as
select
    content,
    (content ->> '$.run.series_id') is null or (content ->> '$.run.run_id') in (
        select entry ->> 'run_id' from unnest(getvariable('saliency_log')::json[]) as entries (entry)
    ) as is_current
from unnest(getvariable('saliency_manifests')::json[]) as manifests (content)
where not coalesce((content ->> 'is_retired')::boolean, false);

delete from _shown where not (is_current or coalesce(getvariable('superseded'), false));

create or replace temp table _runs as
select unnest(from_json(content -> 'run', '{
    "run_id": "varchar",
    "audit": "varchar",
    "model": "varchar",
    "window_start": "timestamptz",
    "window_end": "timestamptz",
    "precision": "varchar",
    "engine": "varchar",
    "idf_source": "varchar",
    "doc_count": "bigint",
    "settings": "json",
    "classes": ["varchar"],
    "head": "varchar",
    "thresholds": "map(varchar, double)",
    "max_length": "bigint",
    "created_at": "timestamptz",
    "series_id": "varchar",
    "timezone": "varchar",
    "skipped_count": "bigint",
    "failed_count": "bigint",
    "has_tokens": "boolean",
    "explainer_versions": "map(varchar, bigint)",
    "revision": "varchar",
    "rules": "map(varchar, bigint)",
    "foil": "varchar",
    "token_idf": {"table_id": "varchar", "doc_count": "bigint"},
    "word_idf": {"table_id": "varchar", "doc_count": "bigint"}
}')), is_current, list_sort(list_distinct(
    coalesce(from_json(content -> '$.run.settings.accept', '["varchar"]'), []) || coalesce(decided.cues, [])
)) as accepted
from _shown
left join (
    select decision ->> 'scope' as scope, list(decision ->> 'cue') as cues
    from unnest(getvariable('saliency_decisions')::json[]) as decisions (decision)
    group by all
) as decided on decided.scope = coalesce(content ->> '$.run.series_id', content ->> '$.run.run_id');

create or replace temp table _listed as
select
    content ->> '$.run.run_id' as run_id,
    unnest(from_json(content -> 'files', '[{"table": "varchar", "path": "varchar"}]'), recursive := true)
from _shown;

-- Each table is exactly the files that the manifests list, or else a file of no rows that gives it its columns. That one
-- never goes in front of the others: DuckDB takes the first file for a sample, and would plan its joins for no rows.
set variable saliency_files = (
    -- Runs can share a file. While it is being rewritten they list two versions of it, and the later one counts.
    with newest as (
        select "table", getvariable('saliency_root') || max(path) as path
        from _listed
        group by "table", regexp_replace(path, '\.rewrites/\d+', '')
    ),

    tables as (
        select
            name,
            coalesce(
                (select list(path order by path) from newest where newest."table" = name),
                [getvariable('saliency_empty') || name || '.parquet']
            ) as paths
        from unnest($tables) as names (name)
    )

    select map(list(name), list(paths)) from tables
);

-- The rows that are forgotten, and not yet erased from the files.
create or replace temp table _erasing as
select run.key as run_id, unnest(run.value) as row_index
from (
    select unnest(map_entries(from_json(content -> 'run_rows', '"map(varchar, bigint[])"'))) as run
    from unnest(getvariable('saliency_erasing')::json[]) as erasures (content)
);

set variable saliency_hidden = (select coalesce(list(run_id || ':' || row_index), []) from _erasing);

-- Each run's files of sums, spelled as DuckDB spells them. A join on the name opens no other run's.
create or replace temp table _sum_files as
select
    listed.run_id,
    regexp_replace(own.file, 'store.json$', '') || listed.path as filename,
    (select count(distinct row_index) from _erasing where _erasing.run_id = listed.run_id) as erasing_count
from _listed as listed
cross join glob(getvariable('saliency_root') || 'store.json') as own
where listed."table" in ('token_sums', 'word_sums');

-- Until the views are made, so that making them opens none of the listed files.
create or replace temp macro _files(name) as [getvariable('saliency_empty') || name || '.parquet'];
create or replace temp macro _hidden() as getvariable('saliency_hidden');
