"""The end of an audit: sum the scores, attach the document frequencies, and commit it all with a manifest."""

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
        token_idf, token_file = store_frequencies(store, views, "token", run.checked.idf.tokens)
        word_idf, word_file = store_frequencies(store, views, "word", run.checked.idf.words)
        files += [file.measured(store) for file in [*_sum_scores(run, views), token_file, word_file]]
    facts = RunFacts(
        **plan.model_dump(include={"run_id", "precision", "engine", "classes", "max_length", "created_at"}),
        audit=settings.name,
        model=settings.model,
        idf_source=run.checked.idf.source,
        doc_count=plan.row_count,
        settings=settings.model_dump(mode="json", exclude=_OPERATIONAL),
        token_idf=token_idf,
        word_idf=word_idf,
    )

    def build(earlier: Manifest | None) -> Manifest:
        kept = [file for file in earlier.files if _outlives(file, run, sample)] if earlier else []
        return Manifest(run=facts, files=sorted(files + kept, key=lambda file: file.path))

    return append_manifest(store, plan.run_id, build)


def _results(run: Run, sample: Sample) -> list[StoredFile]:
    files = [StoredFile(table="corpus", path=run.store.part(part.part_id)) for part in run.plan.parts]
    files += [StoredFile(table="documents", path=run.documents(shard)) for shard in run.plan.shards]
    for method in run.checked.methods:
        paths = {
            "scores": [run.scores(method, shard) for shard in run.plan.shards if method in run.findings],
            "games": [run.games(method, sample.sample_id, group) for group in range(len(sample.groups))],
        }
        files += [StoredFile(table=key, path=path, explainer=method.explainer) for key in paths for path in paths[key]]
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


def _outlives(file: StoredFile, run: Run, sample: Sample) -> bool:
    """An explainer's earlier files stay, unless this invocation has its own in their place."""
    asked = next((method for method in run.checked.methods if method.explainer == file.explainer), None)
    if asked is None:
        return file.explainer is not None
    return file.table == "games" and not sample.groups and file.path.startswith(f"{run.result(asked)}/")
