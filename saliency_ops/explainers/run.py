"""Run several explainers over many examples, in as few passes as their needs allow."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

import numpy as np
from torch import Tensor

from saliency_ops.arrays import Floats
from saliency_ops.engine.base import Engine
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Removal, Variant
from saliency_ops.errors import InputError, first_line
from saliency_ops.explainers.registry import METHODS, Attribution, Batch
from saliency_ops.explainers.specs import Spec, parse_spec
from saliency_ops.models.decoder import Decoder
from saliency_ops.models.model import Model
from saliency_ops.problems.base import Example, Target

# Explainers that call the engine themselves see this many documents at once: enough to fill its batches.
_DOCUMENTS_PER_CALL = 2048
_PROBE = "It was not a bad day."


@dataclass
class Explained:
    target: Target
    outputs: Floats | None  # None if the target was given: the caller has the prediction already
    scores: dict[Spec, Floats] = field(default_factory=dict)
    layers: dict[Spec, Floats] = field(default_factory=dict)  # (layers, positions): row i is hidden state i's term
    diagnostics: dict[Spec, dict[str, float]] = field(default_factory=dict)  # like `layers`, only where a spec has any

    def has_finite_outputs(self) -> bool:
        return self.outputs is None or bool(np.isfinite(self.outputs).all())

    def has_finite_scores(self, spec: Spec) -> bool:
        parts = self.scores[spec], self.layers.get(spec, 0), *self.diagnostics.get(spec, {}).values()
        return all(np.isfinite(part).all() for part in parts)

    def is_finite(self) -> bool:
        return self.has_finite_outputs() and all(map(self.has_finite_scores, self.scores))


def explain(
    model: Model,
    examples: Sequence[Example],
    specs: Sequence[Spec],
    targets: Sequence[Target] | None = None,
    seed: int | str = 0,
) -> list[Explained]:
    """Explain the targets, by default the predictions. A document that overflows is tried again in fp32."""
    results = run_explainers(model.engine, model.decoder, examples, specs, targets, seed)
    again = [index for index, result in enumerate(results) if not result.is_finite()]
    if again and model.precision != "fp32":
        fixed = None if targets is None else [targets[index] for index in again]
        exact = explain(model.in_fp32, [examples[index] for index in again], specs, fixed, seed)
        for index, result in zip(again, exact, strict=True):
            results[index] = result
    return results


def run_explainers(
    engine: Engine,
    decoder: Decoder | None,
    examples: Sequence[Example],
    specs: Sequence[Spec],
    targets: Sequence[Target] | None = None,
    seed: int | str = 0,
) -> list[Explained]:
    """One pass serves all the specs whose needs are of one kind, and the first pass also makes the predictions."""
    variants = [Variant(example) for example in examples]
    results = {index: Explained(target, None) for index, target in enumerate(targets or [])}

    def score(batch: Batch, indices: Sequence[int], members: Sequence[Spec]) -> None:
        for spec in members:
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
            results[index] = Explained(engine.problem.predict(examples[index], outputs), outputs)
        targets = [results[index].target for index in range(len(examples))]
    for needs, members in passes:
        for trace in engine.trace(variants, targets, needs):
            for index, target, outputs in zip(trace.indices, trace.targets, trace.outputs, strict=True):
                results.setdefault(index, Explained(target, outputs))
            chosen = [examples[index] for index in trace.indices]
            score(Batch(chosen, trace.targets, engine, decoder, seed, trace), trace.indices, members)
        targets = [results[index].target for index in range(len(examples))]
    for start in range(0, len(examples), _DOCUMENTS_PER_CALL):
        indices = range(len(examples))[start : start + _DOCUMENTS_PER_CALL]
        batch = Batch([examples[i] for i in indices], [results[i].target for i in indices], engine, decoder, seed)
        score(batch, indices, [spec for spec in specs if spec.needs is None])
    return [results[index] for index in range(len(examples))]


def rehearse(model: Model, specs: Sequence[Spec], plays_games: bool) -> None:
    """Do the work on one short text, so that a model that cannot serve it is refused before the real work starts.

    If a spec decodes, the model must have its decoder already.
    """
    (example,) = model.problem.encode([_PROBE])

    def obstacle(tried: Sequence[Spec]) -> str | None:
        brief = [_with_few_samples(spec) for spec in tried]
        return _obstacle(lambda: run_explainers(model.engine, model.decoder, [example], brief))

    if cause := obstacle(specs):
        refused = [str(spec) for spec in specs if obstacle([spec])]
        usable = [
            name
            for name, method in sorted(METHODS.items())
            if not method.is_yardstick
            and (model.decoder or not method.decodes)
            and not obstacle(parse_spec(name, model.engine.layer_count))
        ]
        advice = f"Explainers that can run on it: {', '.join(usable)}." if usable else "No explainer can run on it."
        raise InputError(f"{', '.join(refused) or 'A text'} cannot run on {model.checkpoint.name}. {cause} {advice}")
    hidden = Variant(example, example.content, Removal.HIDE)
    if plays_games and (cause := _obstacle(lambda: model.engine.outputs([hidden]))):
        raise InputError(f"The games cannot be played on {model.checkpoint.name}. {cause} Pass --games 0.")


def _attribute(spec: Spec, batch: Batch) -> Attribution:
    if spec.name in METHODS:
        return spec.method.run(batch, **spec.options)
    try:
        result = spec.method.run(batch, **spec.options)
    except (TypeError, ValueError, LookupError, AttributeError, AssertionError) as error:
        raise InputError(f"The plugin {spec.name} fails ({type(error).__name__}: {first_line(error)}).") from error
    shape = len(batch.examples), max(map(len, batch.examples))
    if not (isinstance(result, Attribution) and isinstance(result.scores, Tensor) and result.scores.shape == shape):
        raise InputError(f"The plugin {spec.name} must return an Attribution with a (batch, positions) tensor.")
    return result


def _with_few_samples(spec: Spec) -> Spec:
    """Two samples take the same paths through a model as a thousand."""
    few = [(key, min(value, 2) if key == "samples" and isinstance(value, int) else value) for key, value in spec.values]
    return replace(spec, values=tuple(few))


def _obstacle(work: Callable[[], object]) -> str | None:
    try:
        work()
    except InputError as error:
        return str(error)
    except Exception as error:  # a checkpoint's code, or a plugin's, can raise anything
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"It fails ({type(error).__name__}: {first_line(error)}) in {frame.filename}, line {frame.lineno}."
    return None


def _passes(specs: Sequence[Spec]) -> list[tuple[Needs, list[Spec]]]:
    groups: dict[object, dict[Spec, Needs]] = {}
    for spec in specs:
        if (needs := spec.needs) is not None:
            groups.setdefault(needs.kind, {})[spec] = needs
    passes = [(reduce(or_, group.values()), list(group)) for group in groups.values()]
    return sorted(passes, key=lambda each: not each[0].predicts)
