"""The games and metrics on one group of the sample. All the explainers share each measure's batches."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from saliency_ops.arrays import Floats
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import Spec
from saliency_ops.games import play
from saliency_ops.metrics.registry import Case, parse_metric
from saliency_ops.models.model import Model
from saliency_ops.problems.base import Example, Target
from saliency_ops.tasks.actor.items import examples_of, read_items
from saliency_ops.tasks.actor.rows import Row, read_stored, spec_of, write_rows
from saliency_ops.tasks.checked import GAMES, Measure, Method
from saliency_ops.tasks.plan import Run


def measure_group(model: Model, run: Run, sample_id: str, group: int, weights: dict[int, float]) -> None:
    rows = [*weights]
    head, items = model.problem.head, read_items(model.problem, run, rows)
    examples = examples_of(items)
    stored = read_stored(run, None, rows, ["logits"])
    outputs = {each["row_index"]: head.unflatten(each["logits"]) for each in stored if each["logits"]}
    rows = [row for row in examples if row in outputs]  # some may have been forgotten since, or be left out
    wanted = [(row, target) for row in rows for target in items[row].targets(head, run.checked.targets, outputs[row])]

    def cases_of(method: Method) -> Iterator[tuple[Row, Case]]:
        again = partial(_scores, model, spec_of(model, method.explainer), _other_seed(run, method))
        for draw, row, target, scores in _rankings(model, run, method, examples, wanted):
            item, verdict = items[row], head.verdict(examples[row], outputs[row], target, outputs[row])
            key = {"row_index": row, "doc_id": item.staged["doc_id"], "draw": draw, "target": target.name}
            key |= {"explainer": method.explainer, "method": method.name, "predicted_on_whole": verdict}
            key |= {"label": item.gold and head.truth(item.gold, target, verdict), "sample_weight": weights[row]}
            yield (
                key,
                Case(
                    examples[row], outputs[row], target, scores, again, item.staged["rationale"], item.gold, item.mask
                ),
            )

    cases = {method.explainer: list(cases_of(method)) for method in run.methods}
    for measure in run.checked.measures:
        paths = {method.explainer: run.measured(method, measure, sample_id, group) for method in run.methods}
        missing = [explainer for explainer, path in paths.items() if not run.store.has(path)]
        entered = [each for explainer in missing for each in cases[explainer]]
        results = _measure(model, measure, [case for _, case in entered])
        found = [key | row for (key, _), each in zip(entered, results, strict=True) for row in each]
        for explainer in missing:
            write_rows(run, paths[explainer], measure.table, [row for row in found if row["explainer"] == explainer])


def _measure(model: Model, measure: Measure, cases: list[Case]) -> list[list[Row]]:
    if measure.name == GAMES:
        return [list(map(vars, steps)) for steps in play(model, cases)]
    (spec,) = parse_metric(measure.spec)
    results = [[vars(each) | {"metric": measure.spec} for each in found] for found in spec.measure(model, cases)]
    return [[row for row in rows if np.isfinite(row.get("value") or 0)] for rows in results]


def _rankings(
    model: Model, run: Run, method: Method, examples: dict[int, Example], wanted: list[tuple[int, Target]]
) -> Iterator[tuple[int, int, Target, Floats]]:
    """(draw, row, target, scores): the stored scores, or for the yardstick fresh ones."""
    if not method.is_yardstick:
        targets = {(row, target.name): target for row, target in wanted}
        for each in read_stored(run, method, list(examples), ["target", "scores"]):
            if each["scores"] and (each["row_index"], each["target"]) in targets:
                row = each["row_index"]
                yield 0, row, targets[row, each["target"]], np.array(each["scores"], np.float32)
        return
    spec = spec_of(model, method.explainer)
    for draw in range(int(spec.options.get("draws") or 1)):
        drawn = _scores(model, spec, f"{run.seed}:{draw}", [examples[row] for row, _ in wanted], [t for _, t in wanted])
        yield from ((draw, row, target, scores) for (row, target), scores in zip(wanted, drawn, strict=True))


def _other_seed(run: Run, method: Method) -> int | str:
    """For another class, a sampling explainer draws the same samples, and the yardstick an unrelated order."""
    return f"{run.seed}:other" if method.is_yardstick else run.seed


def _scores(
    model: Model, spec: Spec, seed: int | str, examples: Sequence[Example], targets: Sequence[Target]
) -> list[Floats]:
    return [result.scores[spec] for result in explain(model, examples, [spec], targets, seed)]
