"""Manifests: numbered lists of a run's files. The views read the newest, so publishing one commits the results."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from saliency_ops.tasks.hashing import checksum
from saliency_ops.tasks.store.layout import FORMAT, Store
from saliency_ops.tasks.store.publish import publish_text
from saliency_ops.tasks.store.records import damaged, read_record


class StoredFile(BaseModel):
    table: str
    path: str
    explainer: str | None = None
    measure: str | None = None
    row_count: int | None = None
    sha256: str | None = None

    def measured(self, store: Store) -> "StoredFile":
        path = store.root / self.path
        try:
            return self.model_copy(update={"row_count": pq.read_metadata(path).num_rows, "sha256": checksum(path)})
        except pa.ArrowInvalid as error:
            raise damaged(path) from error


class Frequencies(BaseModel):
    table_id: str
    doc_count: int  # the documents that were counted


class RunFacts(BaseModel):
    """The columns of the `runs` view."""

    run_id: str
    audit: str | None
    model: str
    window_start: datetime | None = None
    window_end: datetime | None = None
    precision: str
    engine: str
    idf_source: str
    doc_count: int
    settings: dict[str, Any]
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


def draft(run_id: str, files: Sequence[StoredFile]) -> str:
    """Enough of a manifest for the views to show an unfinished run to its own later stages."""
    return json.dumps({"run": {"run_id": run_id}, "files": [file.model_dump() for file in files]})


def append_manifest(store: Store, run_id: str, build: Callable[[Manifest | None], Manifest]) -> bool:
    """Publish what `build` makes of the newest manifest, unless nothing changed. Returns whether anything did."""
    folder = store.root / store.run(run_id) / "manifests"
    while True:
        newest = max(folder.glob("[0-9]*.json"), default=None)
        earlier = read_record(newest, Manifest) if newest else None
        if (manifest := build(earlier)) == earlier:
            return False
        number = int(newest.stem) + 1 if newest else 1
        # Losing the race for a number means building again, on the winner's manifest.
        if publish_text(folder / f"{number:06}.json", manifest.model_dump_json(indent=1)):
            return True
