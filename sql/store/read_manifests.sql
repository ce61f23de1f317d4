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
    "token_idf": {"table_id": "varchar", "doc_count": "bigint"},
    "word_idf": {"table_id": "varchar", "doc_count": "bigint"}
}')), is_current
from _shown;

-- Each table is exactly the files that the manifests list, or else a file of no rows that gives it its columns. That one
-- never goes in front of the others: DuckDB takes the first file for a sample, and would plan its joins for no rows.
set variable saliency_files = (
    with listed as (
        select unnest(from_json(content -> 'files', '[{"table": "varchar", "path": "varchar"}]'), recursive := true)
        from _shown
    ),

    tables as (
        select
            name,
            coalesce(
                (select list(distinct path order by path) from listed where listed."table" = name),
                ['schemas/' || name || '.parquet']
            ) as paths
        from unnest([
            'corpus', 'documents', 'scores', 'games', 'metric_results', 'coherence', 'token_sums', 'word_sums',
            'frequencies', 'alerts', 'cues', 'interventions'
        ]) as names (name)
    )

    select map(list(name), list(list_transform(paths, lambda path: getvariable('saliency_root') || path)))
    from tables
);

-- Each run's files of sums, spelled as DuckDB spells them. A join on the name opens no other run's.
create or replace temp table _sum_files as
select listed.run_id, regexp_replace(own.file, 'schemas/token_sums.parquet$', '') || listed.path as filename
from (
    select
        content ->> '$.run.run_id' as run_id,
        unnest(from_json(content -> 'files', '[{"table": "varchar", "path": "varchar"}]'), recursive := true)
    from _shown
) as listed
cross join glob(getvariable('saliency_root') || 'schemas/token_sums.parquet') as own
where listed."table" in ('token_sums', 'word_sums');

-- Until the views are made, so that making them opens none of the listed files.
create or replace temp macro _files(name) as [getvariable('saliency_root') || 'schemas/' || name || '.parquet'];
