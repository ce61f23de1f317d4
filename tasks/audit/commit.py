"""The end of an audit: attach the document frequencies, and list all the run's files in a manifest."""

from datetime import datetime
from functools import partial
from typing import Any

from pydantic import BaseModel

from saliency_ops import sql
from saliency_ops.basics.errors import TooManyFailed
from saliency_ops.tasks.audit.rules import WORDS
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.work import all_outputs
from saliency_ops.tasks.idf.choice import store_frequencies
from saliency_ops.tasks.runtime import counted, notice, short_hash
from saliency_ops.tasks.store import (
    Entry,
    Manifest,
    StoredFile,
    Views,
    current_entry,
    make_current,
    open_files,
    paths,
)
from saliency_ops.tasks.store.manifest import Frequencies, RunFacts, append_manifest, with_checksums


class Weights(BaseModel):
    idf_source: str
    token_idf: Frequencies
    word_idf: Frequencies

    def files(self) -> list[StoredFile]:
        return [StoredFile(table="frequencies", path=each.path) for each in (self.token_idf, self.word_idf)]


def commit_run(run: Run) -> bool:
    """Returns whether the store now holds a manifest that it did not before."""
    return append_manifest(run.store, run.plan.run_id, partial(_after, run))


def _after(run: Run, earlier: Manifest | None) -> Manifest:
    """The files are looked up anew for each try, since whoever won the race may have replaced some."""
    store, plan = run.store, run.plan
    listed = [output.stored() for output in all_outputs(run) if output.table and not output.has_expired]
    # A run that was retired, or whose manifest was damaged, has its late labels but no list that names them.
    listed += [StoredFile(table="labels", path=name) for name in sorted(store.list(plan.paths.labels))[-1:]]
    files = with_checksums(store, plan.run_id, listed)
    with open_files(store, plan.run_id, _merged(earlier, files, run)) as views:
        counts, first_failure = status_counts(views)
        if counts["failed_count"] > plan.most_failed(run.settings.max_failed):
            raise TooManyFailed(
                f"{counts['failed_count']:,} of {plan.row_count:,} rows failed, more than --max-failed"
                f" {run.settings.max_failed:g} allows, so no view shows this audit. In the first, {first_failure}."
                " Finished work is kept; a higher --max-failed accepts it."
            )
        if forgotten := plan.row_count - counts["doc_count"]:
            notice(f"Leaving out {counted(forgotten, 'forgotten row')}.")
        weights = _weights(run, views)
    files += with_checksums(store, plan.run_id, weights.files())
    return _manifest(run, earlier, files, counts | dict(weights))


def show_run(run: Run, read_at: datetime) -> bool:
    """Make a committed run its window's current one. Returns whether it was not already."""
    if run.plan.log is None:
        return False
    earlier = current_entry(run.store, run.plan.log)
    if is_new := make_current(run.store, run.plan.log, Entry(run_id=run.plan.run_id, read_at=read_at)):
        if earlier:
            notice(f"This run supersedes run {earlier.run_id}, which the views no longer show.")
    elif (current := current_entry(run.store, run.plan.log)) and current.run_id != run.plan.run_id:
        notice(f"Run {current.run_id} read the corpus later than this one, and stays current.")
    return is_new


def status_counts(views: Views) -> tuple[dict[str, Any], str | None]:
    """The counts that `runs` shows, and why the first failed row failed."""
    (counts,) = views.sql(sql.read("stages/status_counts")).to_arrow_table().to_pylist()
    return counts, counts.pop("first_failure")


def _manifest(run: Run, earlier: Manifest | None, files: list[StoredFile], totals: dict[str, Any]) -> Manifest:
    merged, window = _merged(earlier, files, run), run.settings.chosen_window()
    settings = run.settings.recordable().of_results()
    versions = earlier.run.explainer_versions if earlier else {}
    versions = versions | {explainer.spec: explainer.version for explainer in run.explainers}
    facts = RunFacts(
        **run.plan.model_dump(
            include={"run_id", "precision", "engine", "rules", "classes", "max_length", "created_at"}
        ),
        **totals,
        head=run.resolved.head,
        thresholds=run.resolved.choices.thresholds,
        foil=run.resolved.choices.foil,
        audit=run.settings.audit_name,
        model=run.settings.model,
        revision=run.resolved.model.source.revision,
        series_id=run.plan.series_id,
        window_start=window.start if window else None,
        window_end=window.end if window else None,
        timezone=window.timezone if window else None,
        has_tokens=not any(paths.is_reasons(file.path) for file in merged),
        settings=settings,
        explainer_versions={file.explainer: versions[file.explainer] for file in merged if file.explainer in versions},
    )
    if earlier and earlier.run.settings_now() == settings:
        # An option that this release has added, or a commit that changed none of the model's files, is no news.
        facts = facts.model_copy(update={"settings": earlier.run.settings, "revision": earlier.run.revision})
    return Manifest(run=facts, files=merged)


def _merged(earlier: Manifest | None, files: list[StoredFile], run: Run) -> list[StoredFile]:
    """Earlier files stay, unless new ones take their place or they judge scores that have been replaced."""
    places = {(file.table, file.explainer, file.metric) for file in files}
    folders: dict[str | None, str] = {explainer.spec: run.results(explainer).folder for explainer in run.explainers}
    kept = [
        file
        for file in (earlier.files if earlier else [])
        if (file.table, file.explainer, file.metric) not in places
        and file.path.startswith(folders.get(file.explainer, ""))
    ]
    return sorted(files + kept, key=lambda file: paths.original(file.path))


def _weights(run: Run, views: Views) -> Weights:
    """A series' windows all get those of its first, for as long as the store holds them."""
    rule = [version for name, version in (run.plan.rules or {}).items() if name == WORDS]  # counts go by its words

    def counted_now() -> Weights:
        tokens, words = (
            store_frequencies(run.store, views, kind, run.resolved.idf, bool(rule)) for kind in ("token", "word")
        )
        return Weights(idf_source=run.resolved.idf.source_given(words), token_idf=tokens, word_idf=words)

    if not (run.series and run.series.window):
        return counted_now()
    store, path = run.store, paths.term(run.series.terms_id, f"idf-{short_hash(run.settings.idf, *rule)}")
    if not store.has(path):
        return store.settle(path, counted_now())
    inherited = store.read_record(path, Weights)
    if all(store.has(file.path) for file in inherited.files()):
        return inherited
    store.publish_record(path, weights := counted_now(), replace=True)
    return weights
