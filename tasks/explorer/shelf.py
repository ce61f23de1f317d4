"""The store as it is at one moment. What is worked out from it is kept for as long as it stays that way."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from werkzeug.exceptions import NotFound

from saliency_ops.basics.buckets import Status
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.store import Entry, Manifest, Store, journal, paths
from saliency_ops.tasks.store.forgotten import read_erasures


@dataclass(frozen=True)
class State:
    """The records on which the views rest. Other commands add and delete them while the explorer runs."""

    erasing: dict[str, Status]
    log: dict[str, Status]
    manifests: dict[str, Status]
    decisions: dict[str, Status]

    @classmethod
    def of(cls, store: Store) -> "State":
        def newest(folder: str) -> dict[str, Status]:
            listing = store.list(folder)
            return {path: listing[path] for path in journal.newest_paths(listing).values()}

        return cls(store.list(paths.ERASING), newest(paths.LOG), newest(paths.MANIFESTS), store.list(paths.DECISIONS))


class Shelf:
    def __init__(self, store: Store, state: State, earlier: "Shelf | None" = None) -> None:
        self.store, self.state = store, state
        unchanged = state.manifests.items() & earlier.state.manifests.items() if earlier else set()
        known = {path: earlier._manifests[path] for path, _ in unchanged if earlier and path in earlier._manifests}
        self._manifests: dict[str, Manifest] = known | store.read_records(state.manifests.keys() - known, Manifest)
        current = {entry.run_id for entry in store.read_records(state.log, Entry).values()}
        self.is_erasing = any(each.run_rows for each in read_erasures(store, paths.ERASING).values())
        shown = [
            ShownRun(self, each, is_current=each.run.series_id is None or each.run.run_id in current)
            for each in self._manifests.values()
            if not each.is_retired
        ]
        shown.sort(
            key=lambda run: (run.is_current, run.facts.window_start or run.facts.created_at, run.facts.created_at),
            reverse=True,
        )
        self.runs = {run.run_id: run for run in shown}  # the current ones first, and of those the latest

    def refreshed(self) -> "Shelf":
        return self if (state := State.of(self.store)) == self.state else Shelf(self.store, state, self)

    def run(self, run_id: str) -> ShownRun:
        if run_id not in self.runs:
            raise NotFound(f"The store has no finished run {run_id}. It may have been pruned.")
        return self.runs[run_id]

    @cached_property
    def series(self) -> dict[str | None, list[ShownRun]]:
        """By the series' id. Under None are the runs that are in no series."""
        found = defaultdict[str | None, list[ShownRun]](list)
        for run in self.runs.values():
            found[run.facts.series_id].append(run)
        return dict(found)
