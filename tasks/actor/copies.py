"""A shard's rows as earlier runs of the same window stored them."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow.compute as pc

from saliency_ops.tasks.actor.rows import Row
from saliency_ops.tasks.checked import Method
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.store.layout import Damaged


class Copies:
    """A file that is gone or damaged, and a row that failed, are simply not copied."""

    def __init__(self, run: Run, rows: Sequence[int]) -> None:
        self._run = run
        self._sources = defaultdict[tuple[str, int], dict[int, int]](dict)  # by donor and shard, theirs to ours
        self.documents: dict[int, Row] = {}
        if not (rows and run.store.has(run.reuse)):
            return
        offered = defaultdict[tuple[str, int], dict[int, int]](dict)
        for each in run.store.read_table(run.reuse, where=pc.field("row_index").isin(rows)).to_pylist():
            offered[each["donor_run"], each["donor_shard"]][each["donor_row"]] = each["row_index"]
        for (donor, shard), places in offered.items():
            wanted = {theirs: ours for theirs, ours in places.items() if ours not in self.documents}
            for document in self._read(donor, run.documents(shard), wanted):
                if document["status"] == "ok":
                    self._sources[donor, shard][document["row_index"]] = ours = wanted[document["row_index"]]
                    self.documents[ours] = document | {"row_index": ours}

    def scores(self, method: Method) -> dict[tuple[int, str], Row]:
        """By row and target. They explain the predictions in `documents`."""
        return {
            (places[each["row_index"]], each["target"]): each | {"row_index": places[each["row_index"]]}
            for (donor, shard), places in self._sources.items()
            for each in self._read(donor, self._run.scores(method, shard), places)
            if each["reason"] is None
        }

    def _read(self, donor: str, own_path: str, rows: dict[int, int]) -> list[Row]:
        store = self._run.store
        path = store.run(donor) + own_path.removeprefix(self._run.folder)
        try:
            return store.read_table(path, where=pc.field("row_index").isin([*rows])).to_pylist() if rows else []
        except (FileNotFoundError, Damaged):
            return []
