"""A shard's predictions and scores."""

from saliency_ops.explainers.run import Explained, explain
from saliency_ops.explainers.specs import Spec
from saliency_ops.models.model import Model
from saliency_ops.problems.base import Example
from saliency_ops.tasks.actor.rows import Row, encode, read_staged, read_stored, spec_of, targets_of, write_rows
from saliency_ops.tasks.checked import PREDICTED
from saliency_ops.tasks.plan import Run
from saliency_ops.words import normalise


def explain_shard(model: Model, run: Run, shard: int) -> None:
    """Publish whichever of the shard's files are missing."""
    staged = read_staged(run, run.plan.rows(shard))
    examples = encode(model.problem, staged)
    methods = [method for method in run.findings if not run.at(run.scores(method, shard)).exists()]
    specs = [spec_of(model, method.explainer) for method in methods]
    results = {}
    if not run.at(run.documents(shard)).exists():
        at_once = specs if PREDICTED in run.checked.targets else []  # in the same pass as the predictions
        firsts = dict(zip(examples, explain(model, list(examples.values()), at_once, None, run.seed), strict=True))
        documents = [_document(model, run, row, staged[row], examples.get(row), firsts.get(row)) for row in staged]
        write_rows(run, run.documents(shard), "documents", documents)
        results = {(row, result.target): result for row, result in firsts.items() if at_once}
    # Scores explain the stored prediction, also where another writer got there first.
    stored = read_stored(run, None, list(staged), ["predicted", "label"])
    targets = {each["row_index"]: targets_of(model, run, each) for each in stored if each["predicted"] is not None}
    wanted = [(row, target) for row in targets for target in targets[row]]
    left = [key for key in wanted if key not in results]
    later = explain(model, [examples[row] for row, _ in left], specs, [target for _, target in left], run.seed)
    results.update(zip(left, later, strict=True))
    for method, spec in zip(methods, specs, strict=True):
        rows = [{"row_index": row, "target": each.name} | _scores(results[row, each], spec) for row, each in wanted]
        rows += [{"row_index": row, "reason": "there is no label to explain"} for row in targets if not targets[row]]
        names = {"explainer": method.explainer, "method": method.name}
        write_rows(run, run.scores(method, shard), "scores", [row | names for row in rows])


def _scores(result: Explained, spec: Spec) -> Row:
    scores, layers, diagnostics = result.scores[spec], result.layers.get(spec), result.diagnostics.get(spec)
    if not result.has_finite_scores(spec):
        return {"reason": "the scores are not finite, even in fp32"}
    return {"scores": scores, "layers": None if layers is None else list(layers), "diagnostics": diagnostics}


def _document(model: Model, run: Run, row: int, staged: Row, example: Example | None, result: Explained | None) -> Row:
    problem = model.problem
    document = {key: staged[key] for key in ("part_id", "part_row", "doc_id")}
    document |= {"row_index": row, "label": run.plan.labels.get(staged["label"])}
    if example is None or result is None:
        return document | {"status": "skipped", "reason": staged["reason"] or "the text has no tokens"}
    document |= {"token_count": len(example), "is_truncated": example.is_truncated}
    if not result.has_finite_outputs():
        return document | {"status": "failed", "reason": "the model's outputs are not finite, even in fp32"}
    assert result.outputs is not None and example.offsets is not None
    words = problem.words(staged["text"], example)
    return document | {
        "status": "ok",
        "predicted": result.target.name,
        "probability": problem.probability(result.outputs, result.target),
        "logits": result.outputs,
        "probabilities": problem.probabilities(result.outputs),
        "token_ids": example.inputs["input_ids"],
        "tokens": problem.tokens(example),
        "token_segments": example.segments,
        "token_char_starts": example.offsets[:, 0].tolist(),
        "token_char_ends": example.offsets[:, 1].tolist(),
        "token_is_special": ~example.content,
        "words": [normalise(staged["text"][word.char_start : word.char_end]) for word in words],
        "word_char_starts": [word.char_start for word in words],
        "word_char_ends": [word.char_end for word in words],
        "word_token_starts": [word.token_start for word in words],
        "word_token_ends": [word.token_end for word in words],
    }
