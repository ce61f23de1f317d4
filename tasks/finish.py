"""The end of an audit: sum the scores, attach the document frequencies, and commit it all with a manifest."""

from itertools import product

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.tasks.idf.choice import store_frequencies
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.sample import Sample
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.manifest import Manifest, RunFacts, StoredFile, append_manifest, draft
from saliency_ops.tasks.store.publish import publish_table
from saliency_ops.tasks.store.query import open_views
from saliency_ops.tasks.store.schemas import TABLES

_OPERATIONAL = {"store", "workers", "shard_size"}  # they change no result


def finish_run(run: Run, settings: AuditSettings, sample: Sample) -> bool:
    """Returns whether the store now shows anything that it did not before."""
    store, plan = run.store, run.plan
    files = [file.measured(store) for file in _results(run, sample)]
    with open_views(store, [draft(plan.run_id, files)]) as views:
        token_idf, token_file = store_frequencies(store, views, "token", run.checked.idf)
        word_idf, word_file = store_frequencies(store, views, "word", run.checked.idf)
        files += [file.measured(store) for file in [*_sum_scores(run, views), token_file, word_file]]
    facts = RunFacts(
        **plan.model_dump(include={"run_id", "precision", "engine", "classes", "max_length", "created_at"}),
        head=run.checked.head,
        thresholds=run.checked.choices.thresholds,
        audit=settings.name,
        model=settings.model,
        idf_source=run.checked.idf.source,
        doc_count=plan.row_count,
        settings=settings.model_dump(mode="json", exclude=_OPERATIONAL),
        token_idf=token_idf,
        word_idf=word_idf,
    )

    return append_manifest(store, plan.run_id, lambda earlier: Manifest(run=facts, files=_merged(earlier, files, run)))


def _results(run: Run, sample: Sample) -> list[StoredFile]:
    files = [StoredFile(table="corpus", path=run.store.part(part.part_id)) for part in run.plan.parts]
    files += [StoredFile(table="documents", path=run.documents(shard)) for shard in run.plan.shards]
    files += [StoredFile(table="coherence", path=run.coherence)] if run.coherence else []
    for method, shard in product(run.findings, run.plan.shards):
        files.append(StoredFile(table="scores", path=run.scores(method, shard), explainer=method.explainer))
    for method, measure, group in product(run.methods, run.checked.measures, range(len(sample.groups))):
        path = run.measured(method, measure, sample.sample_id, group)
        files.append(StoredFile(table=measure.table, path=path, explainer=method.explainer, measure=measure.spec))
    return files


def _sum_scores(run: Run, views: DuckDBPyConnection) -> list[StoredFile]:
    files = []
    for method in run.findings:
        for table in ("token_sums", "word_sums"):
            path = f"{run.result(method)}/{table}.parquet"
            if not run.at(path).exists():
                sums = views.sql(sql.read(f"stages/{table}"), params={"explainer": method.explainer}).to_arrow_table()
                publish_table(run.at(path), sums.cast(TABLES[table]))
            files.append(StoredFile(table=table, path=path, explainer=method.explainer))
    return files


def _merged(earlier: Manifest | None, files: list[StoredFile], run: Run) -> list[StoredFile]:
    """Earlier files stay, unless new ones take their place or they judge scores that have been replaced."""
    places = {(file.table, file.explainer, file.measure) for file in files}
    folders: dict[str | None, str] = {method.explainer: run.result(method) for method in run.methods}
    kept = [
        file
        for file in (earlier.files if earlier else [])
        if (file.table, file.explainer, file.measure) not in places
        and file.path.startswith(folders.get(file.explainer, ""))
    ]
    return sorted(files + kept, key=lambda file: file.path)
