"""Which head a row of outputs gets, with its classes' names and thresholds."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.engine.own import own_outputs
from saliency_ops.models.checkpoint import Checkpoint
from saliency_ops.models.choices import EVERY_CLASS, Choices
from saliency_ops.models.kinds import Kind
from saliency_ops.problems.base import Example, Head, Inputs, Problem, Removal
from saliency_ops.problems.classes import MultiLabel, OneLogit, Regression, SingleLabel, Thresholded

HEADS = ("auto", SingleLabel.kind, MultiLabel.kind, OneLogit.kind, Regression.kind)
_DEFAULT_THRESHOLD = 0.5  # a class is predicted when it is likelier than not


def class_head(checkpoint: Checkpoint, chosen: Choices, inputs: Inputs, names: list[str]) -> Head:
    """The one that was chosen, or else the one that the config declares."""
    declared = _declared_head(checkpoint.module.config.problem_type, len(names))
    kind = declared if chosen.head == "auto" else chosen.head
    return head_of(checkpoint.name, kind, names, chosen, lambda: _on_nothing(checkpoint, inputs))


def head_of(model: str, kind: str, names: list[str], chosen: Choices, on_nothing: Callable[[], list[float]]) -> Head:
    """`on_nothing` gives the outputs on an empty text or a black image, which are a regression's thresholds."""
    if kind in (SingleLabel.kind, OneLogit.kind) and (len(names) == 1) != (kind == OneLogit.kind):
        fitting = "one output, so it is one-logit" if len(names) == 1 else "several outputs, so it is single-label"
        raise InputError(f"--head {kind} does not fit: {model} has {fitting}, multi-label or a regression.")
    if kind == SingleLabel.kind:
        if chosen.thresholds:
            raise InputError(
                f"{model} predicts its likeliest class, so it has no threshold. If each of its classes is a decision of"
                " its own, pass --head multi-label."
            )
        return SingleLabel(names)
    if kind == Regression.kind:  # rounded, so that every machine has the same
        return with_thresholds(Regression(names, [float(f"{value:.3g}") for value in on_nothing()]), chosen)
    head_class = MultiLabel if kind == MultiLabel.kind else OneLogit
    return with_thresholds(head_class(names, [_DEFAULT_THRESHOLD] * len(names)), chosen)


def renamed(model: str, own: Sequence[str], typed: Sequence[str]) -> list[str]:
    """--class names a model's outputs in their order. Its own names in another order would swap its classes."""
    if any(name in own and own.index(name) != index for index, name in enumerate(typed)):
        raise InputError(f"The outputs of {model} are in the order {', '.join(own)}, and --class must keep it.")
    return list(typed or own)


def _declared_head(problem_type: str | None, output_count: int) -> str:
    if problem_type == "regression":
        return Regression.kind
    if output_count == 1:
        return OneLogit.kind
    return MultiLabel.kind if problem_type == "multi_label_classification" else SingleLabel.kind


def output_names(checkpoint: Checkpoint) -> list[str]:
    """A name that several outputs share, as ImageNet's two kinds of crane do, gets its index."""
    names = [str(name) for _, name in sorted(checkpoint.module.config.id2label.items())]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({index})" for index, name in enumerate(names)]


def with_thresholds(head: Thresholded, chosen: Choices) -> Head:
    for typed, value in sorted(chosen.thresholds.items()):  # the one for every class comes first
        names = [name for name in head.thresholds if typed.casefold() in (EVERY_CLASS, name.casefold())]
        if not names:
            raise InputError(f"--threshold names {typed!r}, which has no threshold. {choices(typed, head.thresholds)}")
        if not (0 < value < 1 if head.has_probabilities else math.isfinite(value)):
            valid = "a probability between 0 and 1" if head.has_probabilities else "finite"
            raise InputError(f"--threshold must be {valid}, not {value:g}.")
        head.thresholds.update(dict.fromkeys([typed] if typed in names else names, value))
    return head


def _on_nothing(checkpoint: Checkpoint, inputs: Inputs) -> list[float]:
    (example,) = inputs.encode(inputs.probes()[:1] if checkpoint.kind is Kind.IMAGES else [""])
    arguments = inputs.overwritten(example, example.content, Removal.PAD)
    empty = Example(arguments if len(example) else {"input_ids": np.array([inputs.pad_id])}, example.content, None)
    return list(own_outputs(checkpoint, Problem(inputs, SingleLabel([])), empty).tolist())
