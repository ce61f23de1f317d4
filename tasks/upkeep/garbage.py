"""The files that nothing needs any more. The grace period is for the queries that began while something still did."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise

from saliency_ops.tasks.corpus.staging import Staged
from saliency_ops.tasks.finish import Weights
from saliency_ops.tasks.store.layout import Damaged, Store
from saliency_ops.tasks.store.manifest import MANIFESTS, REASONS, Manifest
from saliency_ops.tasks.upkeep.inventory import Inventory, runs_in

TEMPORARY = re.compile(r".*/[0-9a-f]{32}\.tmp")
SHARED = re.compile(r"(corpus|frequencies)/[0-9a-f]+\.parquet")
_READING = re.compile(r"sources/[0-9a-f]+\.json")
_LONGEST_WRITE = 3600  # seconds


class Garbage:
    """`paths` are in an order in which a crash leaves nothing that the next pass would miss."""

    def __init__(self, store: Store, grace: timedelta, abandoned: Collection[str] = ()) -> None:
        self._store, self._listing = store, store.list_all()
        self._inventory = Inventory(store, runs_in(self._listing))
        self._cutoff = time.time() - grace.total_seconds()
        self._below = defaultdict[str, list[str]](list)
        for path in sorted(path for path in self._listing if not path.endswith(".tmp")):
            self._below["/".join(path.split("/")[:2])].append(path)
        self._needed = set[str]()
        self.has_more = False  # some files are still in their grace period
        self.run_ids = [run_id for run_id in self._run_ids() if self._is_over(run_id, abandoned)]
        found = [path for run_id in self._run_ids() for path in self._of_run(run_id)]
        found += [*self._shared(), *self._records()]
        self.paths = [*dict.fromkeys(found + list(self._stale_readings(set(found))))]
        self.size = sum(self._listing[path].st_size for path in self.paths)

    def _run_ids(self) -> list[str]:
        return sorted(self._inventory.plans.keys() | self._inventory.manifests.keys())

    def _is_old(self, *paths: str) -> bool:
        return all(self._listing[path].st_mtime <= self._cutoff for path in paths)

    def _is_over(self, run_id: str, abandoned: Collection[str]) -> bool:
        """An unfinished run was in no view, and needs no retiring first."""
        inventory, own = self._inventory, self._below[self._store.run(run_id)]
        if inventory.is_live(run_id):
            return False
        if manifest := inventory.manifests.get(run_id):
            return manifest.is_retired and self._is_old(*own, *self._below[f"{MANIFESTS}/{run_id}"])
        return run_id in abandoned or (inventory.is_superseded(inventory.plans[run_id]) and self._is_old(*own))

    def _of_run(self, run_id: str) -> list[str]:
        store, inventory = self._store, self._inventory
        own, manifests = self._below[store.run(run_id)], self._below[f"{MANIFESTS}/{run_id}"]
        if run_id in self.run_ids:
            # A log that still names the run keeps the manifest which says that it is retired.
            is_named = any(entry.run_id == run_id for entry in inventory.entries.values())
            last_first = sorted(own, key=lambda path: (path.endswith("/plan.json"), "/documents/" in path))
            return last_first + (manifests[:-1] if is_named else manifests)
        if plan := inventory.plans.get(run_id):
            self._needed.update(store.part(part.part_id) for part in plan.parts)
        replaced = [path for path, later in pairwise(manifests) if self._is_old(later)]
        replaced = [] if inventory.is_live(run_id) else replaced
        listed = {
            path: {file.path for file in manifest.files}
            for path, manifest in store.read_records(manifests, Manifest).items()
        }
        kept = set[str]().union(*(paths for path, paths in listed.items() if path not in replaced))
        dropped = set[str]().union(*(listed.get(path, ()) for path in replaced))
        self._needed |= kept
        self.has_more |= bool(manifests) and bool(kept - listed.get(manifests[-1], kept))
        expired = tuple(f"{path.removesuffix(REASONS)}scores/" for path in kept if path.endswith(REASONS))
        if not inventory.is_live(run_id):  # a repair makes expired scores again, to sum them
            dropped.update(path for path in own if path.startswith(expired) and self._is_old(path))
        return [path for path in own if path in dropped and path not in kept] + replaced

    def _shared(self) -> Iterator[str]:
        """An audit that is at work may be about to name a part or a table that it has found here."""
        terms = [path for path in self._listing if re.fullmatch(r"series/\w+/terms/idf-\w+\.json", path)]
        inherited = {file.path for each in self._store.read_records(terms, Weights).values() for file in each.files()}
        live = self._inventory.live
        is_busy = {"corpus": any(each.run_id is None for each in live), "frequencies": bool(live)}
        for path in self._listing.keys() - self._needed - inherited:
            if (found := SHARED.fullmatch(path)) and not is_busy[found[1]] and self._is_old(path):
                yield path

    def _records(self) -> Iterator[str]:
        inventory, left = self._inventory, set(self._run_ids()) - set(self.run_ids)
        for path, status in self._listing.items():
            if TEMPORARY.fullmatch(path):
                if self._is_old(path) and not (inventory.live and time.time() - status.st_mtime < _LONGEST_WRITE):
                    yield path
            elif attempt := inventory.attempts.get(path):
                is_over = attempt.run_id in self.run_ids or self._is_old(path)
                if attempt.run_id not in left and is_over and not attempt.is_live():
                    yield path
            elif path.startswith("series/") and path.rpartition("/")[2] in self.run_ids:
                yield path

    def _stale_readings(self, doomed: set[str]) -> Iterator[str]:
        for path in filter(_READING.fullmatch, self._listing if any(map(SHARED.fullmatch, doomed)) else ()):
            with suppress(Damaged, FileNotFoundError):
                if any(
                    self._store.part(part.part_id) in doomed for part in self._store.read_record(path, Staged).parts
                ):
                    yield path
