"""The games and metrics, on each group of the sample. All the explainers share each metric's batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from saliency_ops.basics.arrays import Floats
from saliency_ops.tasks.audit.resolved import GAMES, PlannedExplainer
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StageJob, WorkerStage
from saliency_ops.tasks.audit.stages.sample import read_sample
from saliency_ops.tasks.audit.students import needed_by
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import Row

if TYPE_CHECKING:
    from saliency_ops.evaluation.metrics.registry import Case
    from saliency_ops.problems.base import Example, Target
    from saliency_ops.tasks.audit.items import Items
    from saliency_ops.tasks.audit.worker import Worker


class Metrics(WorkerStage):
    name, activity = "metrics", "Measuring"

    def outputs(self, run: Run) -> list[Output]:
        if (sample := read_sample(run)) is None:
            return []
        outputs = []
        for explainer, metric, (group, rows) in product(run.explainers, run.resolved.metrics, enumerate(sample.groups)):
            name = f"{metric.name}-{short_hash(metric.spec, metric.version, sample.sample_id)}"
            path, table = run.results(explainer).numbered(name, group), "games" if metric.is_game else "metric_results"
            scores = [] if explainer.is_yardstick else run.shard_paths(explainer, rows)
            needs = scores if metric.is_game else scores + needed_by(run, explainer)  # it may explain another class
            outputs.append(Output(path, table, explainer.spec, metric.spec, job=group, rows=rows, needs=needs))
        return outputs

    def activity_in(self, run: Run) -> str:
        return "Playing the games" if all(metric.name == GAMES for metric in run.resolved.metrics) else self.activity

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        return ["games or metrics"]

    def perform(self, worker: "Worker", run: Run, job: StageJob) -> None:
        worker.take_student(run)
        missing = [output for output in job.outputs if job.lacks(output.path)]
        items, wanted = worker.read(run, job.rows), {output.explainer for output in missing}
        sample, stored = read_sample(run), run.read(None, list(items.examples), ["logits"])
        assert sample is not None
        # Some rows may have been forgotten since, or be left out.
        logits = worker.outputs(items, {each["row_index"]: each["logits"] for each in stored if each["logits"]})
        cases = {
            each.spec: list(_cases(worker, run, each, items, logits, sample.weights))
            for each in run.explainers
            if each.spec in wanted
        }
        for metric in run.resolved.metrics:
            outputs = [output for output in missing if output.metric == metric.spec]
            entered = [entry for output in outputs for entry in cases[str(output.explainer)]]
            results = _measure(worker, metric.spec, [case for _, case in entered])
            found = defaultdict[str | None, list[Row]](list)
            for (key, _), rows in zip(entered, results, strict=True):
                found[key["explainer"]] += [key | row for row in rows]
            for output in outputs:
                run.write(output.path, str(output.table), found[output.explainer])


def _measure(worker: "Worker", metric: str, cases: list["Case"]) -> list[list[Row]]:
    from saliency_ops.evaluation.games import play
    from saliency_ops.evaluation.metrics.registry import parse_metric

    if metric == GAMES:
        return [list(map(vars, steps)) for steps in play(worker.model, cases)]
    (spec,) = parse_metric(metric)
    results = [[vars(each) | {"metric": metric} for each in found] for found in spec.compute(worker.model, cases)]
    return [[row for row in rows if np.isfinite(row.get("value") or 0)] for rows in results]


def _cases(
    worker: "Worker",
    run: Run,
    explainer: PlannedExplainer,
    items: "Items",
    logits: dict[int, Floats],
    weights: dict[int, float],
) -> Iterator[tuple[Row, "Case"]]:
    """Each document and target with the explainer's scores, and the columns that name it in the results."""
    from saliency_ops.evaluation.metrics.registry import Case

    head, examples, seed = worker.head, items.examples, run.settings.seed
    wanted = [(row, target) for row in logits for target in items[row].targets(head, run.resolved.targets, logits[row])]
    # For another class, a sampling explainer draws the same samples, and the yardstick an unrelated order.
    again = partial(_scores, worker, explainer, f"{seed}:other" if explainer.is_yardstick else seed)
    for draw, row, target, scores in _rankings(worker, run, explainer, examples, wanted):
        item, example = items[row], examples[row]
        if item.cover:  # so that answers, rationales and labels are all in terms of the stored text
            example, scores = item.cover.aligned, scores if explainer.is_yardstick else item.cover.spread(scores)
        verdict = head.verdict(example, logits[row], target, logits[row])
        # An entity's span is one of the real text, and its verdict quotes nothing.
        gold = item.real_gold if item.real_gold and item.real_gold.entities is not None else item.gold
        key = {
            "row_index": row,
            "doc_id": item.staged["doc_id"],
            "draw": draw,
            "target": target.key,
            "explainer": explainer.spec,
            "method": explainer.name,
            "predicted_on_whole": verdict,
            "label": gold and head.truth(gold, target, verdict),
            "sample_weight": weights.get(row, 1),
        }
        yield key, Case(example, logits[row], target, scores, again, item.staged["rationale"], item.gold, item.mask)


def _rankings(
    worker: "Worker",
    run: Run,
    explainer: PlannedExplainer,
    examples: dict[int, "Example"],
    wanted: list[tuple[int, "Target"]],
) -> Iterator[tuple[int, int, "Target", Floats]]:
    """(draw, row, target, scores): the stored scores, or for the yardstick fresh ones."""
    if explainer.is_yardstick:
        inputs, targets = [examples[row] for row, _ in wanted], [target for _, target in wanted]
        for draw in range(int(worker.spec(explainer.spec).options.get("draws") or 1)):
            drawn = _scores(worker, explainer, f"{run.settings.seed}:{draw}", inputs, targets)
            yield from ((draw, row, target, scores) for (row, target), scores in zip(wanted, drawn, strict=True))
        return
    by_key = {(row, target.key): target for row, target in wanted}
    for each in run.read(explainer, list(examples), ["target", "scores"]):
        if each["scores"] and (target := by_key.get((each["row_index"], each["target"]))):
            yield 0, each["row_index"], target, np.array(each["scores"], np.float32)


def _scores(
    worker: "Worker",
    explainer: PlannedExplainer,
    seed: int | str,
    examples: Sequence["Example"],
    targets: Sequence["Target"],
) -> list[Floats]:
    spec = worker.spec(explainer.spec)
    return [result.scores[spec] for result in worker.explain(examples, [spec], targets, seed)]
