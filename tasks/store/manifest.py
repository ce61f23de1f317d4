"""Manifests: numbered lists of a run's files. The views read the newest, so publishing one commits the results."""

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from saliency_ops.errors import RunError
from saliency_ops.tasks.store import journal
from saliency_ops.tasks.store.layout import FORMAT, REPAIR, Store

MANIFESTS = "manifests"
REASONS = "reasons.parquet"  # what is left of an explainer's expired scores: the rows that say why there were none
_FILES_AT_ONCE = 4


class StoredFile(BaseModel):
    table: str
    path: str
    explainer: str | None = None
    measure: str | None = None
    row_count: int | None = None
    size: int | None = None
    sha256: str | None = None

    def measured(self, store: Store) -> "StoredFile":
        """Every page is checked first, so that damage never gets a checksum of its own."""
        data = store.backend.read(self.path)
        with store.decoding(self.path), pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True) as file:
            row_count = sum(map(len, file.iter_batches(1024, use_threads=False)))
        facts = {"row_count": row_count, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        return self.model_copy(update=facts)


class Frequencies(BaseModel):
    table_id: str
    doc_count: int  # the documents that were counted
    is_own: bool = False  # they are in this store

    @property
    def path(self) -> str:
        return f"frequencies/{self.table_id}.parquet"


class RunFacts(BaseModel):
    """The columns of the `runs` view."""

    run_id: str
    audit: str | None
    model: str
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
    classes: list[str]
    head: str
    thresholds: dict[str, float]
    max_length: int
    created_at: datetime
    token_idf: Frequencies
    word_idf: Frequencies


class Manifest(BaseModel):
    format: int = FORMAT
    run: RunFacts
    files: list[StoredFile]
    is_retired: bool = False  # then it lists no files, and no view shows the run


def with_checksums(store: Store, run_id: str, files: Sequence[StoredFile]) -> list[StoredFile]:
    """A file that is as the run's newest manifest found it is not read again."""
    manifests = store.list(f"{MANIFESTS}/{run_id}")
    earlier = newest_manifest(store, run_id)
    known = {file.path: file for file in earlier.files} if earlier else {}
    since = max((status.st_mtime for status in manifests.values()), default=0)
    folders = {"/".join(file.path.split("/")[:-1][:2]) for file in files}
    present = {path: status for folder in folders for path, status in store.list(folder).items()}

    def checked(file: StoredFile) -> StoredFile:
        if (status := present.get(file.path)) is None:
            raise RunError(f"{store.url(file.path)} is missing. {REPAIR}")
        is_known = file.path in known and known[file.path].size == status.st_size and status.st_mtime < since
        return known[file.path] if is_known else file.measured(store)

    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        return list(threads.map(checked, files))


def draft(run_id: str, files: Sequence[StoredFile]) -> str:
    """Enough of a manifest for the views to show an unfinished run to its own later stages."""
    return json.dumps({"run": {"run_id": run_id}, "files": [file.model_dump() for file in files]})


def newest_manifest(store: Store, run_id: str) -> Manifest | None:
    return journal.newest(store, f"{MANIFESTS}/{run_id}", Manifest)


def newest_manifests(store: Store) -> dict[str, Manifest]:
    """By run id, retired runs too."""
    paths = journal.newest_paths(store.list(MANIFESTS)).values()
    return {manifest.run.run_id: manifest for manifest in store.read_records(paths, Manifest).values()}


def append_manifest(store: Store, run_id: str, build: Callable[[Manifest | None], Manifest | None]) -> bool:
    """The run's report goes with the manifest that it was made from."""
    if is_new := journal.append(store, f"{MANIFESTS}/{run_id}", Manifest, build):
        store.delete(filter(store.has, [store.report(run_id)]))
    return is_new
