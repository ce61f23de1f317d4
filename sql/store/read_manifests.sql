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

-- Each table is exactly the files that the manifests list, after a file of no rows that gives it its columns.
set variable saliency_files = (
    with listed as (
        select unnest(from_json(content -> 'files', '[{"table": "varchar", "path": "varchar"}]'), recursive := true)
        from _shown
    ),

    tables as (
        select
            name,
            ['schemas/' || name || '.parquet'] || (
                select coalesce(list(distinct path order by path), []) from listed where listed."table" = name
            ) as paths
        from unnest([
            'corpus', 'documents', 'scores', 'games', 'metric_results', 'coherence', 'token_sums', 'word_sums',
            'frequencies', 'alerts', 'cues', 'interventions'
        ]) as names (name)
    )

    select map(list(name), list(list_transform(paths, lambda path: getvariable('saliency_root') || path)))
    from tables
);

create or replace temp macro _files(name) as getvariable('saliency_files')[name];
