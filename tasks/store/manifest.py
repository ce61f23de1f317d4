"""Manifests: numbered lists of a run's files. The views read the newest, so publishing one commits the results."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict, Field

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import journal, paths
from saliency_ops.tasks.store.store import FORMAT, REPAIR, Store

_FILES_AT_ONCE = 4


class StoredFile(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    table: str
    path: str
    explainer: str | None = None
    metric: str | None = Field(default=None, validation_alias="measure", serialization_alias="measure")
    row_count: int | None = None
    size: int | None = None
    sha256: str | None = None

    def checksummed(self, store: Store) -> "StoredFile":
        """Every page is checked first, so that damage never gets a checksum of its own."""
        with store.open_table(self.path) as stream:
            file = pq.ParquetFile(pa.BufferReader(data := stream.read()), page_checksum_verification=True)
            row_count = sum(map(len, file.iter_batches(1024, use_threads=False)))
        facts = {"row_count": row_count, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        return self.model_copy(update=facts)


class Frequencies(BaseModel):
    table_id: str
    doc_count: int  # the documents that were counted
    is_own: bool = False  # they are in this store

    @property
    def path(self) -> str:
        return paths.frequencies(self.table_id)


class RunFacts(BaseModel):
    """The columns of the `runs` view."""

    run_id: str
    audit: str | None
    model: str
    revision: str | None = None
    series_id: str | None = None
    window_start: datetime | None = None
    window_end: datetime | None = None
    timezone: str | None = None
    precision: str
    engine: str
    idf_source: str
    doc_count: int
    skipped_count: int = 0
    failed_count: int = 0
    has_tokens: bool = True
    settings: dict[str, Any]
    explainer_versions: dict[str, int] = {}
    rules: dict[str, int] | None = None  # as in its plan
    classes: list[str]
    head: str
    thresholds: dict[str, float]
    foil: str | None = None
    max_length: int
    created_at: datetime
    token_idf: Frequencies
    word_idf: Frequencies

    def settings_now(self) -> dict[str, Any]:
        """With the defaults of the options that have been added since."""
        return AuditSettings.model_validate(self.settings).of_results()


class Manifest(BaseModel):
    format: int = FORMAT
    run: RunFacts
    files: list[StoredFile]
    is_retired: bool = False  # then it lists no files, and no view shows the run

    @property
    def originals(self) -> set[str]:
        return {paths.original(file.path) for file in self.files}


def newest_versions(store: Store, files: Iterable[StoredFile]) -> list[StoredFile]:
    """Each under the name that it has now. One that has been rewritten loses its checksum."""
    files, found = list(files), []
    versions = store.versions(*paths.folders_of(file.path for file in files))
    for file in files:
        name = versions.get(paths.original(file.path), [file.path])[-1]
        found.append(file if name == file.path else file.model_copy(update={"path": name, "sha256": None}))
    return found


def with_checksums(store: Store, run_id: str, files: Sequence[StoredFile]) -> list[StoredFile]:
    """A file that is as the run's newest manifest found it is not read again."""
    earlier = newest_manifest(store, run_id)
    known = {file.path: file for file in earlier.files} if earlier else {}
    since = max((status.st_mtime for status in store.list(paths.manifests(run_id)).values()), default=0)
    folders = paths.folders_of(file.path for file in files)
    present = {path: status for folder in folders for path, status in store.list(folder).items()}

    def checked(file: StoredFile) -> StoredFile:
        if (status := present.get(file.path)) is None:
            raise RunError(f"{store.url(file.path)} is missing. {REPAIR}")
        is_known = file.path in known and known[file.path].size == status.st_size and status.st_mtime < since
        return known[file.path] if is_known else file.checksummed(store)

    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        return list(threads.map(checked, newest_versions(store, files)))


def newest_manifest(store: Store, run_id: str) -> Manifest | None:
    return journal.newest(store, paths.manifests(run_id), Manifest)


def newest_manifests(store: Store) -> dict[str, Manifest]:
    """By run id, retired runs too."""
    newest = journal.newest_paths(store.list(paths.MANIFESTS)).values()
    return {manifest.run.run_id: manifest for manifest in store.read_records(newest, Manifest).values()}


def append_manifest(store: Store, run_id: str, build: Callable[[Manifest | None], Manifest | None]) -> bool:
    """The run's report goes with the manifest that it was made from."""
    if is_new := journal.append(store, paths.manifests(run_id), Manifest, build):
        store.delete(filter(store.has, [paths.RunPaths(run_id).report]))
    return is_new


def amend_manifest(store: Store, run_id: str, change: Callable[[Manifest], Manifest]) -> bool:
    """Does nothing to a run that is unfinished or retired."""

    def build(earlier: Manifest | None) -> Manifest | None:
        if earlier is None or earlier.is_retired:
            return None
        changed = change(earlier)
        return Manifest(run=changed.run, files=sorted(changed.files, key=lambda file: paths.original(file.path)))

    return append_manifest(store, run_id, build)
