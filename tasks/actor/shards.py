"""A shard's predictions and scores."""

from saliency_ops.explainers.results import Explained
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import Spec
from saliency_ops.models.model import Model
from saliency_ops.problems.base import Head
from saliency_ops.tasks.actor.documents import document_row
from saliency_ops.tasks.actor.items import Item, examples_of, read_items
from saliency_ops.tasks.actor.rows import Row, read_stored, spec_of, write_rows
from saliency_ops.tasks.checked import LABEL, PREDICTED
from saliency_ops.tasks.plan import Run


def explain_shard(model: Model, run: Run, shard: int) -> None:
    """Publish whichever of the shard's files are missing."""
    head, asked = model.problem.head, run.checked.targets
    items = read_items(model.problem, run, run.plan.rows(shard))
    examples = examples_of(items)
    methods = [method for method in run.findings if not run.at(run.scores(method, shard)).exists()]
    specs = [spec_of(model, method.explainer) for method in methods]
    results = {}
    if not run.at(run.documents(shard)).exists():
        at_once = specs if PREDICTED in asked and head.always_predicts else []  # in the same pass as the predictions
        firsts = dict(zip(examples, explain(model, list(examples.values()), at_once, None, run.seed), strict=True))
        documents = [document_row(model.problem, row, item, firsts.get(row)) for row, item in items.items()]
        write_rows(run, run.documents(shard), "documents", documents)
        results = {(row, result.target): result for row, result in firsts.items() if at_once}
    # Scores explain the stored prediction, also where another writer got there first.
    stored = {each["row_index"]: each["logits"] for each in read_stored(run, None, list(items), ["logits"])}
    targets = {row: items[row].targets(head, asked, head.unflatten(each)) for row, each in stored.items() if each}
    wanted = [(row, target) for row in targets for target in targets[row]]
    left = [key for key in wanted if key not in results]
    later = explain(model, [examples[row] for row, _ in left], specs, [target for _, target in left], run.seed)
    results.update(zip(left, later, strict=True))
    unlabelled = [row for row in targets if asked == [LABEL] and not targets[row]]
    for method, spec in zip(methods, specs, strict=True):
        rows = [{"row_index": row, "target": each.name} | _scores(results[row, each], spec) for row, each in wanted]
        rows += [{"row_index": row, "reason": _why_no_target(head, items[row])} for row in unlabelled]
        names = {"explainer": method.explainer, "method": method.name}
        write_rows(run, run.scores(method, shard), "scores", [row | names for row in rows])


def _why_no_target(head: Head, item: Item) -> str:
    if item.gold is None:
        return "there is no label to explain"
    return "the gold answer is not in the context as read" if head.is_per_position else "the label lists no class"


def _scores(result: Explained, spec: Spec) -> Row:
    scores, layers, diagnostics = result.scores[spec], result.layers.get(spec), result.diagnostics.get(spec)
    if not result.has_finite_scores(spec):
        return {"reason": "the scores are not finite, even in fp32"}
    return {"scores": scores, "layers": None if layers is None else list(layers), "diagnostics": diagnostics}
