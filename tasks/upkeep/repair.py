"""Make a finished run's files again, from its requests. A damaged file stays until its replacement is ready."""

from collections.abc import Collection
from contextlib import chdir
from dataclasses import replace
from pathlib import PurePosixPath

from saliency_ops.errors import RunError
from saliency_ops.tasks import work
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.staging import stage_corpus
from saliency_ops.tasks.finish import count_weights, result_files, sum_files
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.requests import Request, read_requests
from saliency_ops.tasks.sample import Sample, draw_sample, sample_path
from saliency_ops.tasks.shortcuts import trial_files
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import REASONS, Manifest, StoredFile, draft
from saliency_ops.tasks.store.query import open_views
from saliency_ops.tasks.sums import publish_sums
from saliency_ops.tasks.upkeep.retirement import publish_reasons

_ANY_SHARE = 1.0  # of failed rows: the audit has accepted this run already
_NO_SAMPLE = Sample(sample_id="", groups=[])


def repair_run(pool: Pool, store: Store, manifest: Manifest, paths: Collection[str]) -> None:
    """It leaves the checksums to the caller, who sees which files are new."""
    if not (requests := read_requests(store, manifest.run.run_id)):
        raise RunError("The store no longer says how the run was asked for.")
    if parts := {path for path in paths if path.startswith("corpus/")}:
        _stage_again(store, requests[0], parts)
    left = _with_dependents(manifest, set(paths) - parts)
    for request in requests:
        if left:
            left -= _replay(pool, request, store, left)
    for request in requests if left else []:
        with open_views(store, [draft(manifest.run.run_id, _of_table(manifest.files, "documents"))]) as views:
            count_weights(request.run(store.mending(left)), views)


def _stage_again(store: Store, request: Request, parts: set[str]) -> None:
    """A part is named by its content, so a source that has changed cannot take its place."""
    before = store.list("corpus")
    with chdir(request.folder if request.folder.is_dir() else "."):
        stage_corpus(store.mending(parts), open_corpus(request.settings, str(store)))
    after = store.list("corpus")
    if any(after.get(path) == before.get(path) for path in parts):
        raise RunError("The corpus no longer has these rows.")


def _with_dependents(manifest: Manifest, paths: set[str]) -> set[str]:
    """Scores explain the stored prediction, sums count the stored scores, and interventions follow their plan."""
    if any(file.path in paths for file in _of_table(manifest.files, "cues")):
        paths = paths | {file.path for file in _of_table(manifest.files, "interventions")}
    shards = {PurePosixPath(file.path).name for file in _of_table(manifest.files, "documents") if file.path in paths}
    scores = _of_table(manifest.files, "scores")
    paths = paths | {file.path for file in scores if PurePosixPath(file.path).name in shards}
    explainers = {file.explainer for file in scores if file.path in paths}
    return paths | {file.path for file in manifest.files if file.explainer in explainers and "_sums" in file.table}


def _replay(pool: Pool, request: Request, store: Store, wanted: set[str]) -> set[str]:
    """Returns those of the files that it has made."""
    run, games = request.run(store.mending(wanted)), request.settings.games
    has_sample = store.has(sample_path(run, games)) or not request.run(store).unfinished_shards()
    sample = draw_sample(request.run(store), games) if has_sample else _NO_SAMPLE
    trials = [file for file in trial_files(run, sample) if file.path in wanted]
    own = {file.path for file in result_files(run, sample) + sum_files(run) + trials}
    own |= {f"{run.result(method)}/{REASONS}" for method in run.findings}
    if not (made := wanted & own):
        return made
    methods = [method for method in run.methods if any(path.startswith(f"{run.result(method)}/") for path in made)]
    run = run if _of_table(trials, "cues") else replace(run, methods=methods)  # every explainer nominates
    if run.coherence in made:
        work.play_pilot(pool, run, _ANY_SHARE)
    work.explain(pool, run, run.unfinished_shards(), _ANY_SHARE)
    if any(file.measure and file.path in made for file in result_files(run, sample)):
        work.measure(pool, run, sample, _ANY_SHARE)
    if trials:
        work.try_shortcuts(pool, run, sample, _ANY_SHARE)
    _sum_again(run, made)
    return made


def _sum_again(run: Run, paths: set[str]) -> None:
    with open_views(run.store, [draft(run.plan.run_id, result_files(run, _NO_SAMPLE))]) as views:
        for file in sum_files(run):
            if file.path in paths:
                publish_sums(run.store, views, file.path, str(file.explainer))
    for method in run.findings:
        if (path := f"{run.result(method)}/{REASONS}") in paths:
            publish_reasons(run.store, path, [run.scores(method, shard) for shard in run.plan.shards])


def _of_table(files: list[StoredFile], table: str) -> list[StoredFile]:
    return [file for file in files if file.table == table]
