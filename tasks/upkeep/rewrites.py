"""Commit the tables that a repair or an erasure has written again, and delete their earlier versions."""

from collections.abc import Collection
from contextlib import suppress

import duckdb

from saliency_ops.tasks.audit.commit import status_counts
from saliency_ops.tasks.store import Manifest, Store, amend_manifest, newest_manifests, open_files, paths
from saliency_ops.tasks.store.manifest import newest_versions


def commit_rewrites(store: Store, but_for: Collection[str] = ()) -> None:
    """A run moves to all its new files in one manifest, so no query sees new rows beside old sums.

    A file that was not rewritten keeps its checksum, so one that is damaged or missing stays so for `verify`.
    """

    def refreshed(manifest: Manifest) -> Manifest:
        facts, named = manifest.run, newest_versions(store, manifest.files)
        files = [file if file.sha256 else file.checksummed(store) for file in named]
        with suppress(duckdb.Error), open_files(store, facts.run_id, files) as views:
            facts = facts.model_copy(update=status_counts(views)[0])
        return Manifest(run=facts, files=files)

    versions = store.versions(paths.CORPUS, paths.KEYS, paths.FREQUENCIES, paths.RUNS)
    for run_id, manifest in newest_manifests(store).items():
        is_behind = any(
            versions.get(paths.original(file.path), [file.path])[-1] != file.path for file in manifest.files
        )
        if is_behind and run_id not in but_for:
            amend_manifest(store, run_id, refreshed)
    listed = {file.path for manifest in newest_manifests(store).values() for file in manifest.files}
    store.delete(name for names in versions.values() for name in names[:-1] if name not in listed)
