"""The documents for the games and metrics: a frozen, stratified sample, in groups that are each one job."""

from pydantic import BaseModel

from saliency_ops import sql
from saliency_ops.basics.spans import ANSWERS
from saliency_ops.tasks.audit.resolved import LABEL, PREDICTED
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StoreStage
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import StoredFile, open_files

# A document's games cost as much as a hundred predictions, so groups are much smaller than shards.
_GROUP_COUNT, _SMALLEST_GROUP, _LARGEST_GROUP = 32, 5, 256


class Sample(BaseModel):
    sample_id: str
    groups: list[list[int]]
    weights: dict[int, float] = {}  # by row, where they are not 1


class Sampling(StoreStage):
    name, activity = "sample", "Drawing the sample"

    def outputs(self, run: Run) -> list[Output]:
        return (
            [Output(run.plan.paths.sample(_sample_id(run)), needs=run.shard_paths(None))]
            if run.resolved.metrics
            else []
        )

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        return ["games or metrics"]

    def make(self, run: Run, missing: list[Output]) -> None:
        targets = run.resolved.targets
        parameters = {
            "seed": str(run.settings.seed),
            "size": sample_size(run),
            "only_predicted": targets == [PREDICTED],
            "is_stratified": _is_stratified(run),
            "by_label": LABEL in targets and PREDICTED not in targets and run.resolved.head != ANSWERS,
        }
        files = [StoredFile(table="documents", path=path) for path in run.shard_paths(None)]
        with open_files(run.store, run.plan.run_id, files) as views:
            drawn = dict(views.execute(sql.read("stages/game_sample"), parameters).fetchall())
        rows, step = list(drawn), min(max(len(drawn) // _GROUP_COUNT, _SMALLEST_GROUP), _LARGEST_GROUP)
        sample = Sample(
            sample_id=_sample_id(run),
            groups=[rows[start : start + step] for start in range(0, len(rows), step)],
            weights={row: weight for row, weight in drawn.items() if weight != 1},
        )
        run.store.publish_text(missing[0].path, sample.model_dump_json())


def read_sample(run: Run) -> Sample | None:
    """None until it is drawn."""
    path = run.plan.paths.sample(_sample_id(run))
    return run.store.read_record(path, Sample) if run.store.has(path) else None


def _sample_id(run: Run) -> str:
    form = {"form": "stratified"} if _is_stratified(run) else {}
    return short_hash({"size": sample_size(run), "seed": run.settings.seed, **form})


def _is_stratified(run: Run) -> bool:
    """The papers' protocols draw their samples plainly."""
    return run.settings.protocol is None and sample_size(run) < run.plan.row_count


def sample_size(run: Run) -> int:
    return run.plan.row_count if run.settings.games == "all" else min(run.settings.games, run.plan.row_count)
