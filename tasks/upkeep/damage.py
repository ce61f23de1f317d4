"""Find a store's missing and damaged files."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pydantic import BaseModel

from saliency_ops.tasks.plan import Plan
from saliency_ops.tasks.requests import Request
from saliency_ops.tasks.sample import Sample
from saliency_ops.tasks.series import LOG, Entry
from saliency_ops.tasks.store.journal import newest_paths
from saliency_ops.tasks.store.layout import Damaged, Store
from saliency_ops.tasks.store.manifest import MANIFESTS, Manifest, StoredFile
from saliency_ops.tasks.store.schemas import TABLES

MISSING, DAMAGED = "missing", "damaged"
_FILES_AT_ONCE = 4
_KINDS: dict[str, type[BaseModel]] = {
    rf"{MANIFESTS}/\w+/\d+\.json": Manifest,
    rf"{LOG}/\w+/\w+/\d+\.json": Entry,
    r"runs/\w+/plan\.json": Plan,
    r"runs/\w+/requests/\w+\.json": Request,
    r"runs/\w+/samples/\w+\.json": Sample,
}
_CHECKED = re.compile(r"(runs|series|forgotten|manifests|log)/.*\.json|(runs|corpus|frequencies|schemas)/.*\.parquet")


@dataclass(frozen=True)
class Finding:
    path: str
    problem: str
    run_ids: tuple[str, ...] = ()  # those whose newest manifest lists it


class Inspection:
    """Listed files are held against their checksums, and the others are read through. It changes nothing."""

    def __init__(self, store: Store, run_ids: Collection[str] = ()) -> None:
        self._store, self._run_ids = store, run_ids
        self._present = {path for path in store.list_all() if _CHECKED.fullmatch(path)}
        self._records: dict[str, BaseModel] = {}
        self.file_count = 0

    def of_records(self) -> list[Finding]:
        paths = sorted(path for path in self._present if path.endswith(".json") and self._is_asked(path))
        self.file_count += len(paths)
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            reads = dict(zip(paths, threads.map(self._reads, paths), strict=True))
        found = [Finding(path, DAMAGED) for path in paths if not reads[path]]
        return found + [Finding(path, MISSING) for path in sorted(set(self._absent_records())) if self._is_asked(path)]

    def of_tables(self) -> list[Finding]:
        """After `of_records`, which reads the manifests."""
        listed = dict[str, list[tuple[str, StoredFile]]]()
        for manifest in self._newest(MANIFESTS):
            assert isinstance(manifest, Manifest)
            for file in manifest.files:
                listed.setdefault(file.path, []).append((manifest.run.run_id, file))
        others = {path for path in self._present if path.endswith(".parquet") and self._is_asked(path)}
        others = {path for path in others if not (self._run_ids and path.startswith(("corpus/", "frequencies/")))}
        paths = sorted(listed.keys() | others | {f"schemas/{name}.parquet" for name in TABLES})
        self.file_count += len(paths)

        def check(path: str) -> Finding | None:
            problem = self._problem(path, {file.sha256 for _, file in listed.get(path, [])})
            is_needed = problem == DAMAGED or path in listed or path.startswith("schemas/")
            return (
                Finding(path, problem, tuple(key for key, _ in listed.get(path, []))) if problem and is_needed else None
            )

        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            return list(filter(None, threads.map(check, paths)))

    def _is_asked(self, path: str) -> bool:
        top, name, *_ = path.split("/")
        return not self._run_ids or top not in ("runs", MANIFESTS) or name in self._run_ids

    def _reads(self, path: str) -> bool:
        kind = next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, path)), None)
        try:
            if kind:
                self._records[path] = self._store.read_record(path, kind)
            else:
                json.loads(self._store.backend.read(path))
        except (Damaged, ValueError):
            return False
        except FileNotFoundError:  # pruned meanwhile
            pass
        return True

    def _newest(self, folder: str) -> list[BaseModel]:
        paths = newest_paths(path for path in self._present if path.startswith(f"{folder}/")).values()
        return [self._records[path] for path in paths if path in self._records]

    def _absent_records(self) -> Iterator[str]:
        finished = newest_paths(self._present)
        for entry in self._newest(LOG):
            assert isinstance(entry, Entry)
            if f"{MANIFESTS}/{entry.run_id}" not in finished:
                yield f"{MANIFESTS}/{entry.run_id}/000001.json"
        for manifest in self._newest(MANIFESTS):
            assert isinstance(manifest, Manifest)
            plan = f"{self._store.run(manifest.run.run_id)}/plan.json"
            if not manifest.is_retired and plan not in self._present:
                yield plan

    def _problem(self, path: str, checksums: set[str | None]) -> str | None:
        try:
            if not checksums - {None}:
                StoredFile(table="", path=path).measured(self._store)
            elif hashlib.sha256(self._store.backend.read(path)).hexdigest() not in checksums:
                return DAMAGED
        except Damaged:
            return DAMAGED
        except FileNotFoundError:
            return MISSING
        return None
