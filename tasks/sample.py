"""The documents for the games and metrics: a frozen, stratified sample, in groups that are each one job."""

from itertools import product
from typing import Literal

from pydantic import BaseModel

from saliency_ops import sql
from saliency_ops.tasks.checked import LABEL, PREDICTED
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.store.manifest import StoredFile, draft
from saliency_ops.tasks.store.query import open_views

# A document's games cost as much as a hundred predictions, so groups are much smaller than shards.
_GROUP_COUNT, _GROUP_SIZES = 32, (5, 256)


class Sample(BaseModel):
    sample_id: str
    groups: list[list[int]]
    weights: dict[int, float] = {}  # by row, where they are not 1

    def weighted(self, group: int) -> dict[int, float]:
        return {row: self.weights.get(row, 1) for row in self.groups[group]}

    def unfinished_groups(self, run: Run) -> list[int]:
        present = run.store.list(f"{run.folder}/results")

        def is_finished(group: int) -> bool:
            pairs = product(run.methods, run.checked.measures)
            return all(run.measured(*pair, self.sample_id, group) in present for pair in pairs)

        return [group for group in range(len(self.groups)) if not is_finished(group)]


def sample_path(run: Run, games: int | Literal["all"]) -> str:
    return f"{run.folder}/samples/{sample_id(run, games)}.json"


def sample_id(run: Run, games: int | Literal["all"]) -> str:
    form = {"form": "stratified"} if _is_stratified(run, games) else {}
    return short_hash({"size": _size(run, games), "seed": run.seed, **form})


def _is_stratified(run: Run, games: int | Literal["all"]) -> bool:
    return run.checked.may_stratify and _size(run, games) < run.plan.row_count


def _size(run: Run, games: int | Literal["all"]) -> int:
    return run.plan.row_count if games == "all" else min(games, run.plan.row_count)


def draw_sample(run: Run, games: int | Literal["all"]) -> Sample:
    size, path, targets = _size(run, games), sample_path(run, games), run.checked.targets
    if not run.store.has(path):
        files = [StoredFile(table="documents", path=run.documents(shard)) for shard in run.plan.shards]
        with open_views(run.store, [draft(run.plan.run_id, files)]) as views:
            parameters = {"seed": str(run.seed), "size": size, "only_predicted": targets == [PREDICTED]}
            by_label = LABEL in targets and PREDICTED not in targets and run.checked.head != "question-answering"
            parameters |= {"is_stratified": _is_stratified(run, games), "by_label": by_label}
            found = dict(views.execute(sql.read("stages/game_sample"), parameters).fetchall())
        rows, weights = [*found], {row: weight for row, weight in found.items() if weight != 1}
        step = min(max(len(rows) // _GROUP_COUNT, _GROUP_SIZES[0]), _GROUP_SIZES[1])
        groups = [rows[start : start + step] for start in range(0, len(rows), step)]
        sample = Sample(sample_id=sample_id(run, games), groups=groups, weights=weights)
        run.store.publish_text(path, sample.model_dump_json())
    return run.store.read_record(path, Sample)
