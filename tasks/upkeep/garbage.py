"""The files that nothing needs any more. The grace period is for the queries that began while something still did."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import timedelta
from itertools import pairwise

from saliency_ops.tasks.audit.commit import Weights
from saliency_ops.tasks.audit.run import requested_runs
from saliency_ops.tasks.audit.work import all_outputs
from saliency_ops.tasks.corpus.staging import Staged
from saliency_ops.tasks.store import Manifest, Store, paths
from saliency_ops.tasks.upkeep.inventory import Inventory

_LONGEST_WRITE = 3600  # seconds


class Garbage:
    """`paths` are in an order in which a crash leaves nothing that the next pass would miss."""

    def __init__(self, store: Store, grace: timedelta, abandoned: Collection[str] = ()) -> None:
        self._store, self._listing = store, store.list_all()
        self._cutoff = time.time() - grace.total_seconds()
        self._by_kind, self._by_run = defaultdict[str | None, list[str]](list), defaultdict[str, list[str]](list)
        for path in sorted(self._listing):
            self._by_kind[kind := paths.kind(path)].append(path)
            if (run_id := paths.run_of(path)) and kind != "temporary":
                self._by_run[run_id].append(path)
        self._inventory = Inventory(store, self._by_run)
        self._is_reading = any(each.run_id is None for each in self._inventory.live)
        self._needed = set[str]()  # by their original paths
        self.has_more = False  # some files are still in their grace period
        known = sorted(self._inventory.plans.keys() | self._inventory.manifests.keys())
        self._over = {run_id for run_id in known if self._is_over(run_id, abandoned)}
        found = [path for run_id in known for path in self._of_run(run_id)]
        shared = list(self._shared())
        self.paths = [*dict.fromkeys([*found, *shared, *self._records(set(known)), *self._stale_readings(shared)])]
        self.size = sum(self._listing[path].st_size for path in self.paths)

    def _is_old(self, *names: str) -> bool:
        return all(self._listing[name].st_mtime <= self._cutoff for name in names)

    def _is_over(self, run_id: str, abandoned: Collection[str]) -> bool:
        """An unfinished run was in no view, and needs no retiring first."""
        inventory, is_old = self._inventory, self._is_old(*self._by_run[run_id])
        if inventory.is_live(run_id) or (self._is_reading and run_id not in abandoned):
            return False  # an audit that is still reading its corpus may be about to take it up again
        if manifest := inventory.manifests.get(run_id):
            return manifest.is_retired and is_old
        return run_id in abandoned or (inventory.is_superseded(inventory.plans[run_id]) and is_old)

    def _of_run(self, run_id: str) -> list[str]:
        manifests = [path for path in self._by_run[run_id] if paths.kind(path) == "manifest"]
        own = [path for path in self._by_run[run_id] if paths.kind(path) != "manifest"]
        if run_id not in self._over:
            return self._replaced(run_id, own, manifests)
        # The plan goes last, since `forget` finds a run's rows by it. Documents outlast the scores that explain them.
        documents = paths.folder_of(paths.RunPaths(run_id).documents(0))
        own.sort(key=lambda path: (paths.kind(path) == "plan", paths.folder_of(path) == documents))
        # A log that still names the run keeps the manifest which says that it is retired.
        is_named = any(entry.run_id == run_id for entry in self._inventory.entries.values())
        return own + (manifests[:-1] if is_named else manifests)

    def _replaced(self, run_id: str, own: list[str], manifests: list[str]) -> list[str]:
        """Of a run that stays: its earlier manifests, and the files that only they list."""
        is_live = self._inventory.is_live(run_id)
        if plan := self._inventory.plans.get(run_id):
            self._needed.update(path for part in plan.parts for path in (part.path, paths.keys(part.part_id)))
        replaced = [path for path, later in pairwise(manifests) if self._is_old(later) and not is_live]
        records = self._store.read_records(manifests, Manifest)
        listed = {path: {file.path for file in manifest.files} for path, manifest in records.items()}
        kept = {name for path, names in listed.items() if path not in replaced for name in names}
        dropped = {name for path in replaced for name in listed.get(path, ())}
        labels = list(filter(paths.is_late_labels, own))  # an erasure gives earlier tables names that no manifest has
        dropped.update(filter(self._is_old, labels[:-1]))
        self._needed.update(map(paths.original, kept))
        self.has_more |= bool(manifests) and bool(kept - listed.get(manifests[-1], kept))
        if any(map(paths.is_reasons, kept)) and not is_live:  # expired scores may have been computed again since
            outputs = (output for run in requested_runs(self._store, run_id) for output in all_outputs(run))
            expired = {output.path for output in outputs if output.has_expired}
            dropped.update(path for path in own if paths.original(path) in expired and self._is_old(path))
        return [path for path in own if path in dropped and path not in kept] + replaced

    def _shared(self) -> Iterator[str]:
        """An audit that is at work may be about to name a part or a table that it has found here."""
        inherited = self._store.read_records(self._by_kind["weights"], Weights).values()
        needed, live = self._needed | {file.path for each in inherited for file in each.files()}, self._inventory.live
        parts = [] if self._is_reading else self._by_kind["part"]
        for path in parts + ([] if live else self._by_kind["frequencies"]):
            if paths.original(path) not in needed and self._is_old(path):
                yield path

    def _records(self, known: set[str]) -> Iterator[str]:
        for path in self._by_kind["temporary"]:
            may_be_written = self._inventory.live and time.time() - self._listing[path].st_mtime < _LONGEST_WRITE
            if self._is_old(path) and not may_be_written:
                yield path
        for path, attempt in self._inventory.attempts.items():
            has_no_run = attempt.run_id not in known and path in self._listing and self._is_old(path)
            if (attempt.run_id in self._over or has_no_run) and not attempt.is_live():
                yield path
        yield from (path for path in self._by_kind["member"] if paths.name_of(path) in self._over)

    def _stale_readings(self, doomed: list[str]) -> Iterator[str]:
        readings = self._store.read_records(self._by_kind["reading"] if doomed else [], Staged, skip_damaged=True)
        gone = set(map(paths.original, doomed))
        return (path for path, staged in readings.items() if any(part.path in gone for part in staged.parts))
