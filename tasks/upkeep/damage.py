"""Find a store's missing and damaged files. Nothing here changes the store."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import safetensors
from pydantic import BaseModel

from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.run import Request
from saliency_ops.tasks.audit.stages.sample import Sample
from saliency_ops.tasks.store import (
    TABLES,
    Damaged,
    Entry,
    Manifest,
    Store,
    StoredFile,
    current_entries,
    journal,
    paths,
)
from saliency_ops.tasks.store.create import is_up_to_date
from saliency_ops.tasks.store.decisions import Acceptance
from saliency_ops.tasks.store.forgotten import Erasure

MISSING, DAMAGED = "missing", "damaged"
_FILES_AT_ONCE = 4
_RECORDS: dict[str | None, type[BaseModel] | None] = {
    "manifest": Manifest,
    "entry": Entry,
    "plan": Plan,
    "request": Request,
    "sample": Sample,
    "erasure": Erasure,
    "decision": Acceptance,
    "student": None,
    "weights": None,
    "record": None,
}


@dataclass(frozen=True)
class Damage:
    path: str
    problem: str
    run_ids: tuple[str, ...] = ()  # those whose newest manifest lists the file


class Inspection:
    """Listed files are held against their checksums, and the others are read through."""

    def __init__(self, store: Store, run_ids: Collection[str] = ()) -> None:
        self._store, self._run_ids = store, run_ids
        self._kinds = {path: paths.kind(path) for path in store.list_all() if self._is_asked(path)}
        newest = journal.newest_paths(path for path, kind in self._kinds.items() if kind == "manifest")
        self._manifests = store.read_records(newest.values(), Manifest, skip_damaged=True).values()
        self._listed = defaultdict[str, dict[str, str | None]](dict)  # by path and run, the checksum
        for manifest in self._manifests:
            for file in manifest.files:
                self._listed[file.path][manifest.run.run_id] = file.sha256
        # Of the files that runs share, --run checks only those that it lists.
        kinds = ["result", "alerts", "schema"] + ([] if run_ids else ["part", "frequencies"])
        unlisted = {path for path, kind in self._kinds.items() if kind in kinds}
        schemas = set(map(paths.schema, TABLES if is_up_to_date(store) else []))
        self._tables = sorted(self._listed.keys() | unlisted | schemas)
        self._records = sorted(path for path, kind in self._kinds.items() if kind in _RECORDS)
        self.file_count = len(self._tables) + len(self._records)

    def of_records(self) -> list[Damage]:
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            damaged = list(filter(None, threads.map(self._check_record, self._records)))
        finished = {paths.run_of(path) for path, kind in self._kinds.items() if kind == "manifest"}
        named = {entry.run_id for entry in current_entries(self._store, skip_damaged=True).values()}
        needed = {journal.numbered(paths.manifests(run_id), 1) for run_id in named - finished}
        needed |= {paths.RunPaths(each.run.run_id).plan for each in self._manifests if not each.is_retired}
        return damaged + [Damage(path, MISSING) for path in sorted(needed - self._kinds.keys()) if self._is_asked(path)]

    def of_tables(self) -> list[Damage]:
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            return list(filter(None, threads.map(self._check_table, self._tables)))

    def _is_asked(self, path: str) -> bool:
        return not self._run_ids or paths.run_of(path) in (None, *self._run_ids)

    def _check_record(self, path: str) -> Damage | None:
        try:
            if kind := _RECORDS[self._kinds[path]]:
                self._store.read_record(path, kind)
            elif self._kinds[path] == "student":
                safetensors.deserialize(self._store.backend.read(path))
            else:
                json.loads(self._store.backend.read(path))
        except (Damaged, ValueError, safetensors.SafetensorError):
            return Damage(path, DAMAGED)
        except FileNotFoundError:  # pruned meanwhile
            pass
        return None

    def _check_table(self, path: str) -> Damage | None:
        checksums = self._listed.get(path, {})
        try:
            if not any(checksums.values()):
                StoredFile(table="", path=path).checksummed(self._store)
            elif hashlib.sha256(self._store.backend.read(path)).hexdigest() not in checksums.values():
                return Damage(path, DAMAGED, tuple(checksums))
        except Damaged:
            return Damage(path, DAMAGED, tuple(checksums))
        except FileNotFoundError:
            if checksums or paths.kind(path) == "schema":
                return Damage(path, MISSING, tuple(checksums))
        return None
