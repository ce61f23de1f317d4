"""A shard's predictions and scores."""

from saliency_ops.explainers.results import Explained
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import Spec
from saliency_ops.models.model import Model
from saliency_ops.problems.base import Head
from saliency_ops.tasks.actor.copies import Copies
from saliency_ops.tasks.actor.documents import document_row, place_of
from saliency_ops.tasks.actor.items import Item, examples_of, read_items
from saliency_ops.tasks.actor.rows import Row, read_stored, spec_of, write_rows
from saliency_ops.tasks.checked import LABEL, PREDICTED
from saliency_ops.tasks.plan import Run


def explain_shard(model: Model, run: Run, shard: int) -> None:
    """Publish whichever of the shard's files are missing."""
    head, asked = model.problem.head, run.checked.targets
    items = read_items(model.problem, run, run.plan.rows(shard))
    examples = examples_of(items)
    copies = Copies(run, list(examples))
    methods = [method for method in run.findings if not run.store.has(run.scores(method, shard))]
    specs = [spec_of(model, method.explainer) for method in methods]
    results = {}
    if not run.store.has(run.documents(shard)):
        at_once = specs if PREDICTED in asked and head.always_predicts else []  # in the same pass as the predictions
        new = {row: example for row, example in examples.items() if row not in copies.documents}
        firsts = dict(zip(new, explain(model, list(new.values()), at_once, None, run.seed), strict=True))
        documents = [
            copies.documents[row] | place_of(row, item)
            if row in copies.documents
            else document_row(model.problem, row, item, firsts.get(row))
            for row, item in items.items()
        ]
        write_rows(run, run.documents(shard), "documents", documents)
        results = {(row, result.target): result for row, result in firsts.items() if at_once}
    # Scores explain the stored prediction, also where another writer got there first.
    stored = {each["row_index"]: each for each in read_stored(run, None, list(items), ["logits", "predicted"])}
    logits = {row: each["logits"] for row, each in stored.items() if each["logits"]}
    targets = {row: items[row].targets(head, asked, head.unflatten(logits[row])) for row in logits if row in examples}
    wanted = [(row, target) for row in targets for target in targets[row]]
    same = {row for row, document in copies.documents.items() if document["logits"] == logits.get(row)}
    copied = [{key: each for key, each in copies.scores(method).items() if key[0] in same} for method in methods]
    left = [key for key in wanted if key not in results and any((key[0], key[1].name) not in each for each in copied)]
    later = explain(model, [examples[row] for row, _ in left], specs, [target for _, target in left], run.seed)
    results.update(zip(left, later, strict=True))
    unlabelled = [row for row in targets if asked == [LABEL] and not targets[row]]
    without = [{"row_index": row, "reason": _why_no_target(head, items[row])} for row in unlabelled] + [
        {"row_index": row, "target": stored[row]["predicted"], "reason": items[row].reason}
        for row in logits.keys() - examples.keys()
    ]
    for method, spec, copy in zip(methods, specs, copied, strict=True):
        rows = [
            copy.get((row, each.name)) or {"row_index": row, "target": each.name} | _scores(results[row, each], spec)
            for row, each in wanted
        ]
        names = {"explainer": method.explainer, "method": method.name}
        write_rows(run, run.scores(method, shard), "scores", [row | names for row in rows + without])


def _why_no_target(head: Head, item: Item) -> str:
    if item.gold is None:
        return "there is no label to explain"
    return "the gold answer is not in the context as read" if head.is_per_position else "the label lists no class"


def _scores(result: Explained, spec: Spec) -> Row:
    scores, layers, diagnostics = result.scores[spec], result.layers.get(spec), result.diagnostics.get(spec)
    if not result.has_finite_scores(spec):
        return {"reason": "the scores are not finite, even in fp32"}
    return {"scores": scores, "layers": None if layers is None else list(layers), "diagnostics": diagnostics}
