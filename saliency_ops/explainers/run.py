"""Run several explainers over many examples, in as few passes as their needs allow."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import or_

from torch import Tensor

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.engine.base import Engine
from saliency_ops.engine.decoder import Decoder
from saliency_ops.engine.hardware import fp32_products
from saliency_ops.engine.model import Model
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.learned import BY_TEACHER, LEARNED, TEACHER
from saliency_ops.explainers.referrals import referred
from saliency_ops.explainers.registry import EXPLAINERS, Attribution, Batch
from saliency_ops.explainers.results import Explained
from saliency_ops.explainers.specs import Spec, parse_spec
from saliency_ops.explainers.student import Student
from saliency_ops.explainers.windows import explain_windows
from saliency_ops.problems.base import Example, Target

# Explainers that call the engine themselves see this many documents at once: enough to fill its batches.
_DOCUMENTS_PER_CALL = 2048

_Run = Callable[[Sequence[Example], Sequence[Spec], Sequence[Target] | None], list[Explained]]


def explain(
    model: Model,
    examples: Sequence[Example],
    specs: Sequence[Spec],
    targets: Sequence[Target] | None = None,
    seed: int | str = 0,
    student: Student | None = None,
) -> list[Explained]:
    """Explain the targets, by default the predictions. Equal documents are explained once, and share one result."""
    keys = [
        (example.texts, *(values.tobytes() for values in example.inputs.values()), targets and targets[index])
        for index, example in enumerate(examples)
    ]
    places = {key: index for index, key in enumerate(keys)}
    distinct = [examples[index] for index in places.values()]
    fixed = None if targets is None else [targets[index] for index in places.values()]
    results = dict(zip(places, _exactly(model, distinct, specs, fixed, seed, student), strict=True))
    if student and (spec := next((each for each in specs if each.name == LEARNED), None)):
        _refer(model, student, spec, distinct, list(results.values()), list(Counter(keys).values()))
    return [results[key] for key in keys]


def explain_by_teacher(model: Model, examples: Sequence[Example], targets: Sequence[Target]) -> list[Floats]:
    (spec,) = parse_spec(TEACHER, model.engine.layer_count)
    return [result.scores[spec] for result in explain(model, examples, [spec], targets)]


def _refer(
    model: Model, student: Student, spec: Spec, examples: list[Example], results: list[Explained], copies: list[int]
) -> None:
    targets = [result.target for result in results]
    chosen = referred(student, examples, targets, copies)
    taught = explain_by_teacher(model, [examples[index] for index in chosen], [targets[index] for index in chosen])
    for index, scores in zip(chosen, taught, strict=True):
        results[index].scores[spec], results[index].diagnostics[spec] = scores, {BY_TEACHER: 1.0}


def _exactly(
    model: Model,
    examples: Sequence[Example],
    specs: Sequence[Spec],
    targets: Sequence[Target] | None,
    seed: int | str,
    student: Student | None,
) -> list[Explained]:
    """A document that overflows, or whose prediction is not fp32's, is explained again in fp32."""
    run = partial(run_explainers, model.engine, model.decoder, seed=seed, student=student)
    results = _of_any_length(model.engine, run, examples, specs, targets)
    if model.precision == "fp32":
        return results
    again = [index for index, result in enumerate(results) if not result.is_finite()]
    outputs = {
        index: each.outputs for index, each in enumerate(results) if each.outputs is not None and each.is_finite()
    }
    again += model.overruled(examples, outputs)
    if again:
        fixed = None if targets is None else [targets[index] for index in again]
        exact = _exactly(model.in_fp32, [examples[index] for index in again], specs, fixed, seed, student)
        for index, result in zip(again, exact, strict=True):
            results[index] = result
    return results


def _of_any_length(
    engine: Engine, run: _Run, examples: Sequence[Example], specs: Sequence[Spec], targets: Sequence[Target] | None
) -> list[Explained]:
    def whole(examples: Sequence[Example], targets: Sequence[Target] | None) -> list[Explained]:
        return run(examples, specs, targets)

    def in_windows(examples: Sequence[Example], targets: Sequence[Target] | None) -> list[Explained]:
        # A random order is drawn over the whole document: weighted by window, it would know where the evidence is.
        yardsticks = [spec for spec in specs if spec.explainer.is_yardstick]
        others = [spec for spec in specs if spec not in yardsticks]
        results = explain_windows(engine, examples, targets, lambda parts, aims: run(parts, others, aims))
        for result, drawn in zip(results, run(examples, yardsticks, [each.target for each in results]), strict=True):
            result.scores |= drawn.scores
        return results

    results: dict[int, Explained] = {}
    for is_long, way in (False, whole), (True, in_windows):
        indices = [index for index, example in enumerate(examples) if bool(example.windows) == is_long]
        found = way([examples[i] for i in indices], None if targets is None else [targets[i] for i in indices])
        results.update(zip(indices, found, strict=True))
    return [results[index] for index in range(len(examples))]


def run_explainers(
    engine: Engine,
    decoder: Decoder | None,
    examples: Sequence[Example],
    specs: Sequence[Spec],
    targets: Sequence[Target] | None = None,
    seed: int | str = 0,
    student: Student | None = None,
) -> list[Explained]:
    """One pass serves all the specs whose needs are of one kind, and the first pass also makes the predictions."""
    variants = [Variant(example) for example in examples]
    results = {index: Explained(target, None) for index, target in enumerate(targets or [])}

    def score(batch: Batch, indices: Sequence[int], members: Sequence[Spec]) -> None:
        for spec in members:
            with fp32_products(engine.in_tf32):
                attribution = _attribute(spec, batch)
            scores = attribution.scores.detach().float().cpu().numpy()
            layers = None if attribution.layers is None else attribution.layers.detach().float().cpu().numpy()
            diagnostics = {name: values.tolist() for name, values in attribution.diagnostics.items()}
            for row, index in enumerate(indices):
                result, length = results[index], len(examples[index])
                result.scores[spec] = scores[row, :length].copy()
                if layers is not None:
                    result.layers[spec] = layers[row, :, :length].copy()
                if diagnostics:
                    result.diagnostics[spec] = {name: values[row] for name, values in diagnostics.items()}

    passes = _passes(specs)
    if targets is None and not (passes and passes[0][0].predicts):
        for index, outputs in enumerate(engine.outputs(variants)):
            results[index] = Explained(engine.problem.head.default_target(examples[index], outputs), outputs)
        targets = [results[index].target for index in range(len(examples))]
    for needs, members in passes:
        for trace in engine.trace(variants, targets, needs):
            for index, target, outputs in zip(trace.indices, trace.targets, trace.outputs, strict=True):
                results.setdefault(index, Explained(target, outputs))
            chosen = [examples[index] for index in trace.indices]
            score(Batch(chosen, trace.targets, engine, decoder, seed, trace, student=student), trace.indices, members)
        targets = [results[index].target for index in range(len(examples))]
    for start in range(0, len(examples), _DOCUMENTS_PER_CALL):
        indices = range(len(examples))[start : start + _DOCUMENTS_PER_CALL]
        batch = Batch([examples[i] for i in indices], [results[i].target for i in indices], engine, decoder, seed)
        if known := [each for index in indices if (each := results[index].outputs) is not None]:
            batch = replace(batch, outputs=known)
        score(batch, indices, [spec for spec in specs if spec.needs is None])
    return [results[index] for index in range(len(examples))]


def _attribute(spec: Spec, batch: Batch) -> Attribution:
    """Call one explainer. A plugin's mistakes become errors that name it."""
    if spec.name in EXPLAINERS:
        return spec.explainer.run(batch, **spec.options)
    try:
        result = spec.explainer.run(batch, **spec.options)
    except (TypeError, ValueError, LookupError, AttributeError, AssertionError) as error:
        raise InputError(f"The plugin {spec.name} fails ({type(error).__name__}: {first_line(error)}).") from error
    shape = len(batch.examples), max(map(len, batch.examples))
    if not (isinstance(result, Attribution) and isinstance(result.scores, Tensor) and result.scores.shape == shape):
        raise InputError(f"The plugin {spec.name} must return an Attribution with a (batch, positions) tensor.")
    return result


def _passes(specs: Sequence[Spec]) -> list[tuple[Needs, list[Spec]]]:
    """Group the specs that can share a pass. The passes that also give the prediction come first."""
    groups: dict[object, dict[Spec, Needs]] = {}
    for spec in specs:
        if (needs := spec.needs) is not None:
            groups.setdefault(needs.kind, {})[spec] = needs
    passes = [(reduce(or_, group.values()), list(group)) for group in groups.values()]
    return sorted(passes, key=lambda each: not each[0].predicts)
