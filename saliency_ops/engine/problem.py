"""Which problem a checkpoint solves: how its rows are encoded, and what its outputs mean."""

import math
from collections import Counter
from typing import Any, Literal

import numpy as np
import torch

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError, choices
from saliency_ops.engine.general import pools_last_token, pools_mean
from saliency_ops.models.checkpoint import Checkpoint, Kind
from saliency_ops.models.choices import EVERY_CLASS, Choices
from saliency_ops.models.families import FAMILIES, head_steps
from saliency_ops.problems.answers import Answers
from saliency_ops.problems.base import Example, Head, Inputs, Problem, Removal
from saliency_ops.problems.classes import MultiLabel, OneLogit, Regression, SingleLabel, Thresholded
from saliency_ops.problems.images import Images
from saliency_ops.problems.texts import Texts

_HEADS = ("auto", SingleLabel.kind, MultiLabel.kind, OneLogit.kind, Regression.kind)
_LONG = ("truncate", "windows")
_DEFAULT_THRESHOLD = 0.5  # a class is predicted when it is likelier than not
_READ_FIRST_TOKEN = (*FAMILIES, "albert", "deberta", "deberta-v2", "modernbert", "mpnet")


def problem_of(checkpoint: Checkpoint, chosen: Choices) -> Problem:
    for name, value, valid in ("--head", chosen.head, _HEADS), ("--long", chosen.long, _LONG):
        if value not in valid:
            raise InputError(f"{name} cannot be {value!r}. {choices(value, valid)}")
    inputs = _inputs(checkpoint, chosen)
    return Problem(inputs, _head(checkpoint, chosen, inputs))


def own_outputs(checkpoint: Checkpoint, head: Head, example: Example) -> Floats:
    """The outputs of the checkpoint's own forward pass, which no engine has a part in."""
    module = checkpoint.module
    arguments = {name: torch.from_numpy(values).to(module.device)[None] for name, values in example.inputs.items()}
    with torch.no_grad():
        outputs: Floats = head.read(module(**arguments))[0].cpu().numpy()
    if not np.isfinite(outputs).all():
        raise InputError(f"{checkpoint.name} gives logits that are not finite: its weights are damaged.")
    return outputs


def _inputs(checkpoint: Checkpoint, chosen: Choices) -> Inputs:
    module, processor = checkpoint.module, checkpoint.processor
    if checkpoint.kind is Kind.IMAGES:
        if chosen.max_length or chosen.long != "truncate":
            raise InputError(f"--max-length and --long are for texts, and {checkpoint.name} reads images.")
        return Images(processor, module, 0 if list(head_steps(module)) == [0] else None)
    answers = checkpoint.kind is Kind.ANSWERS
    text_count = 2 if answers else 1  # each needs room for one token
    limit, least = checkpoint.token_limit, processor.num_special_tokens_to_add(pair=answers) + text_count
    if chosen.max_length is not None and not least <= chosen.max_length <= limit:
        raise InputError(
            f"--max-length must be from {least} to {limit} for {checkpoint.name}, not {chosen.max_length}."
        )
    return Texts(
        processor,
        chosen.max_length or int(min(limit, processor.model_max_length)),
        None if answers else _readout(module),
        in_windows=chosen.long == "windows",
        needs_pairs=answers,
        unpooled_id=getattr(module.config, "pad_token_id", None),
    )


def _readout(module: Any) -> Literal["first", "last"] | None:
    if pools_last_token(module):
        return "last"
    return "first" if module.config.model_type in _READ_FIRST_TOKEN and not pools_mean(module) else None


def _head(checkpoint: Checkpoint, chosen: Choices, inputs: Inputs) -> Head:
    config, names = checkpoint.module.config, _output_names(checkpoint)
    if checkpoint.kind is Kind.ANSWERS:
        if chosen.head != "auto" or chosen.thresholds:
            raise InputError(f"--head and --threshold are for classifiers, and {checkpoint.name} answers questions.")
        return Answers()
    kind = _declared_head(config.problem_type, len(names)) if chosen.head == "auto" else chosen.head
    if kind in (SingleLabel.kind, OneLogit.kind) and (len(names) == 1) != (kind == OneLogit.kind):
        fitting = "one output, so it is one-logit" if len(names) == 1 else "several outputs, so it is single-label"
        raise InputError(f"--head {kind} does not fit: {checkpoint.name} has {fitting}, multi-label or a regression.")
    if kind == SingleLabel.kind:
        if chosen.thresholds:
            raise InputError(
                f"{checkpoint.name} predicts its likeliest class, so it has no threshold. If each of its classes is a"
                " decision of its own, pass --head multi-label."
            )
        return SingleLabel(names)
    if kind == Regression.kind:
        return _with_thresholds(Regression(names, _on_nothing(checkpoint, inputs)), chosen)
    head_class = MultiLabel if kind == MultiLabel.kind else OneLogit
    return _with_thresholds(head_class(names, [_DEFAULT_THRESHOLD] * len(names)), chosen)


def _declared_head(problem_type: str | None, output_count: int) -> str:
    if problem_type == "regression":
        return Regression.kind
    if output_count == 1:
        return OneLogit.kind
    return MultiLabel.kind if problem_type == "multi_label_classification" else SingleLabel.kind


def _output_names(checkpoint: Checkpoint) -> list[str]:
    """A name that several outputs share, as ImageNet's two kinds of crane do, gets its index."""
    names = [str(name) for _, name in sorted(checkpoint.module.config.id2label.items())]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({index})" for index, name in enumerate(names)]


def _with_thresholds(head: Thresholded, chosen: Choices) -> Head:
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
    """The outputs on an empty text or a black image, rounded so that every machine has the same."""
    (example,) = inputs.encode(inputs.probes()[:1] if checkpoint.kind is Kind.IMAGES else [""])
    arguments = inputs.overwritten(example, example.content, Removal.PAD)
    empty = Example(arguments if len(example) else {"input_ids": np.array([inputs.pad_id])}, example.content, None)
    return [float(f"{value:.3g}") for value in own_outputs(checkpoint, SingleLabel([]), empty)]
