"""The end of an audit: sum the scores, attach the document frequencies, and commit it all with a manifest."""

from itertools import product

from duckdb import DuckDBPyConnection
from pydantic import BaseModel

from saliency_ops.errors import TooManyFailed
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.idf.choice import store_frequencies
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.sample import Sample
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.shortcuts import trial_files
from saliency_ops.tasks.store.manifest import (
    REASONS,
    Frequencies,
    Manifest,
    RunFacts,
    StoredFile,
    append_manifest,
    draft,
    newest_manifest,
    with_checksums,
)
from saliency_ops.tasks.store.query import open_views
from saliency_ops.tasks.sums import SUMS, publish_sums, status_counts
from saliency_ops.tasks.terminal import counted, notice
from saliency_ops.tasks.upkeep.erasure import erase_from_run


class Weights(BaseModel):
    idf_source: str
    token_idf: Frequencies
    word_idf: Frequencies

    def files(self) -> list[StoredFile]:
        return [StoredFile(table="frequencies", path=each.path) for each in (self.token_idf, self.word_idf)]


def finish_run(run: Run, settings: AuditSettings, sample: Sample) -> bool:
    """Returns whether the store now holds a manifest that it did not before."""
    store, plan, window = run.store, run.plan, settings.chosen_window()
    erase_from_run(store, plan)  # what was forgotten while the workers held it
    files = with_checksums(store, plan.run_id, result_files(run, sample) + trial_files(run, sample))
    with open_views(store, [draft(plan.run_id, _merged(newest_manifest(store, plan.run_id), files, run))]) as views:
        counts, first_failure = status_counts(views)
        if counts["failed_count"] > plan.most_failed(settings.max_failed):
            raise TooManyFailed(
                f"{counts['failed_count']:,} of {plan.row_count:,} rows failed, more than --max-failed"
                f" {settings.max_failed:g} allows, so no view shows this audit. In the first, {first_failure}."
                " Finished work is kept; a higher --max-failed accepts it."
            )
        if forgotten := plan.row_count - counts["doc_count"]:
            notice(f"Leaving out {counted(forgotten, 'forgotten row')}.")
        weights = _weights(run, settings, views)
        for method, table in product(run.findings, SUMS):
            if not store.has(path := f"{run.result(method)}/{table}.parquet"):
                publish_sums(store, views, path, method.explainer)
    files += with_checksums(store, plan.run_id, sum_files(run) + weights.files())

    def build(earlier: Manifest | None) -> Manifest:
        merged = _merged(earlier, files, run)
        versions = earlier.run.explainer_versions if earlier else {}
        versions = versions | {method.explainer: method.version for method in run.methods}
        facts = RunFacts(
            **plan.model_dump(include={"run_id", "precision", "engine", "classes", "max_length", "created_at"}),
            **dict(weights),
            **counts,
            head=run.checked.head,
            thresholds=run.checked.choices.thresholds,
            audit=settings.audit_name,
            model=settings.model,
            series_id=run.series.series_id if run.series else None,
            window_start=window.start if window else None,
            window_end=window.end if window else None,
            timezone=window.timezone if window else None,
            has_tokens=not any(file.path.endswith(REASONS) for file in merged),
            settings=settings.of_results(),
            explainer_versions={
                file.explainer: versions[file.explainer] for file in merged if file.explainer in versions
            },
        )
        return Manifest(run=facts, files=merged)

    return append_manifest(store, plan.run_id, build)


def result_files(run: Run, sample: Sample) -> list[StoredFile]:
    """All that the workers read and write, but for the shortcuts' trials."""
    files = [StoredFile(table="corpus", path=run.store.part(part.part_id)) for part in run.plan.parts]
    files += [StoredFile(table="documents", path=run.documents(shard)) for shard in run.plan.shards]
    files += [StoredFile(table="coherence", path=run.coherence)] if run.coherence else []
    for method, shard in product(run.findings, run.plan.shards):
        files.append(StoredFile(table="scores", path=run.scores(method, shard), explainer=method.explainer))
    for method, measure, group in product(run.methods, run.checked.measures, range(len(sample.groups))):
        path = run.measured(method, measure, sample.sample_id, group)
        files.append(StoredFile(table=measure.table, path=path, explainer=method.explainer, measure=measure.spec))
    return files


def sum_files(run: Run) -> list[StoredFile]:
    return [
        StoredFile(table=table, path=f"{run.result(method)}/{table}.parquet", explainer=method.explainer)
        for method, table in product(run.findings, SUMS)
    ]


def count_weights(run: Run, views: DuckDBPyConnection) -> Weights:
    tokens, words = (store_frequencies(run.store, views, kind, run.checked.idf) for kind in ("token", "word"))
    return Weights(idf_source=run.checked.idf.source, token_idf=tokens, word_idf=words)


def _weights(run: Run, settings: AuditSettings, views: DuckDBPyConnection) -> Weights:
    """A series' windows all get those of its first, for as long as the store holds them."""
    if not (run.series and run.series.window):
        return count_weights(run, views)
    store, path = run.store, f"{run.series.folder}/terms/idf-{short_hash(settings.idf)}.json"
    if not store.has(path):
        return store.settle(path, count_weights(run, views))
    inherited = store.read_record(path, Weights)
    if all(store.has(file.path) for file in inherited.files()):
        return inherited
    store.publish_record(path, weights := count_weights(run, views), replace=True)
    return weights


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
