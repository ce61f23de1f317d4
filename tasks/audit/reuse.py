"""Late data: the rows of a new run that an earlier run of its window has explained already are copied from it."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops import sql
from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.resolved import LEARNED, PlannedExplainer
from saliency_ops.tasks.audit.run import Run, read_plans
from saliency_ops.tasks.audit.students import School
from saliency_ops.tasks.store import Damaged, Row, StoredFile, open_files, paths
from saliency_ops.tasks.store.parts import placed_pieces

_MOST_DONORS = 3
_PIECES = pa.schema({"part_id": pa.string(), "part_row": pa.int32(), "piece_place": pa.string()})


def find_reusable(run: Run) -> int:
    """On the driver: store where each such row lies, for the workers to copy. Returns how many there are."""
    if not (donors := _donors(run)) or run.store.has(run.plan.paths.reuse):
        return 0
    parts = [
        {"run_id": plan.run_id, "age": age, "shard_size": plan.shard_size, "part_id": part.part_id, "first_row": first}
        for age, plan in enumerate([run.plan, *donors])
        for part, first in plan.placed_parts()
    ]
    files = [StoredFile(table="corpus", path=part.path) for plan in [run.plan, *donors] for part in plan.parts]
    placeholder = redactor.placeholder.pattern if (redactor := run.settings.redactor()) else None
    with open_files(run.store, run.plan.run_id, files) as views:
        views.register("pieces", _pieces([run.plan, *donors] if placeholder else []))
        views.register("parts", pa.Table.from_pylist(parts))
        found = views.sql(sql.read("stages/reusable_rows"), params={"placeholder": placeholder}).to_arrow_table()
    run.store.publish_table(run.plan.paths.reuse, found)
    return len(found["row_index"].unique())


def _pieces(plans: Sequence[Plan]) -> pa.Table:
    """For each row of a part that holds several pieces, where it lies in its own."""
    packed = {part.part_id: part for plan in plans for part in plan.parts if part.pieces}
    rows = [
        {"part_id": part.part_id, "part_row": row, "piece_place": f"{piece_id}:{row - own.start}"}
        for part in packed.values()
        for piece_id, own in placed_pieces([part])
        for row in own
    ]
    return pa.Table.from_pylist(rows, _PIECES)


def _donors(run: Run) -> list[Plan]:
    """The newest first. Even an unfinished one may have finished shards."""
    members = map(paths.name_of, run.store.list(run.series.paths.members)) if run.series else ()
    fitting = [
        plan
        for plan in reversed(read_plans(run.store, set(members) - {run.plan.run_id}).values())
        if plan.basis == run.plan.basis
        and plan.labels.agrees_with(run.plan.labels)
        and plan.has_begun(run.store)
        and all(run.store.has(part.path) for part in plan.parts)
    ]
    return fitting[:_MOST_DONORS]


class Copies:
    """On a worker: a shard's rows as the donors stored them. A lost file, or a row that failed, is not copied."""

    def __init__(self, run: Run, rows: Sequence[int]) -> None:
        self._run = run
        self._sources = defaultdict[tuple[str, int], dict[int, int]](dict)  # by donor and shard, theirs to ours
        self.documents: dict[int, Row] = {}
        if not (rows and run.store.has(run.plan.paths.reuse)):
            return
        offered = defaultdict[tuple[str, int], dict[int, int]](dict)
        for each in run.store.read_table(run.plan.paths.reuse, where=pc.field("row_index").isin(rows)).to_pylist():
            offered[each["donor_run"], each["donor_shard"]][each["donor_row"]] = each["row_index"]
        for (donor, shard), places in offered.items():
            wanted = {theirs: ours for theirs, ours in places.items() if ours not in self.documents}
            for document in self._read(paths.RunPaths(donor).documents(shard), wanted):
                if document["status"] == "ok":
                    self._sources[donor, shard][document["row_index"]] = ours = wanted[document["row_index"]]
                    self.documents[ours] = document | {"row_index": ours}

    def scores(self, explainer: PlannedExplainer) -> dict[tuple[int, str], Row]:
        """By row and target. They explain the predictions in `documents`."""
        name = self._run.name_of(explainer)
        if explainer.name == LEARNED and not all(each["has_passed"] for each in School(self._run, explainer).grades()):
            return {}  # they may be those of the student that has just failed
        return {
            (places[each["row_index"]], each["target"]): each | {"row_index": places[each["row_index"]]}
            for (donor, shard), places in self._sources.items()
            for each in self._read(paths.RunPaths(donor).results(name).numbered("scores", shard), places)
            if each["reason"] is None
        }

    def _read(self, path: str, rows: dict[int, int]) -> list[Row]:
        try:
            return (
                self._run.store.read_table(path, where=pc.field("row_index").isin([*rows])).to_pylist() if rows else []
            )
        except (FileNotFoundError, Damaged):
            return []
