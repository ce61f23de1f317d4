"""A model that is ready to be explained: its problem, its engine and, if needed, its decoder."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError, choices
from saliency_ops.engine.base import Engine
from saliency_ops.engine.decoder import Decoder, load_decoder
from saliency_ops.engine.general import GeneralEngine
from saliency_ops.engine.hardware import DTYPES, best_device, has_onednn, resolve_precision, unusable_gpu_notices
from saliency_ops.engine.problem import own_outputs, problem_of
from saliency_ops.engine.referee import Referee
from saliency_ops.engine.tuned import TunedEngine
from saliency_ops.engine.variants import Variant
from saliency_ops.models.checkpoint import Checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.families import FAMILIES
from saliency_ops.models.loading import loading
from saliency_ops.problems.base import Example, Head, Problem
from saliency_ops.problems.classes import OneLogit, Regression

_ENGINES: dict[str, Callable[..., Engine]] = {"tuned": TunedEngine, "general": GeneralEngine}
_Probes = dict[Example, Floats]  # each with the outputs of the checkpoint's own forward pass

# How far an engine's logits may be from the checkpoint's own, as a share of the largest. The tuned engine is checked
# on the CPU, and has the general one to fall back on. That is checked on the real device, and a miss refuses the model.
_TUNED_TOLERANCE, _GENERAL_TOLERANCE = 1e-4, 1e-3
_LEAST_TOLERANCE = 1e-7  # float32's rounding, for a model whose logits are all zero


@dataclass
class Model:
    checkpoint: Checkpoint
    problem: Problem
    engine: Engine
    precision: str
    decoder: Decoder | None = None
    notices: list[str] = field(default_factory=list)

    @cached_property
    def fp32_engine(self) -> Engine:
        if self.engine.in_int8:  # it holds the float32 weights already
            (exact := copy(self.engine)).in_int8 = False
            return exact
        with loading(self.checkpoint.name), torch.inference_mode(False):
            return _ENGINES[self.engine.name](self.checkpoint.module, self.problem, self.engine.device, torch.float32)

    @cached_property
    def in_fp32(self) -> "Model":
        """The same model, for documents that overflow or get another prediction in a lower precision."""
        decoder = self.decoder and load_decoder(self.decoder.source, self.checkpoint, self.fp32_engine)
        return replace(self, engine=self.fp32_engine, precision="fp32", decoder=decoder)

    @cached_property
    def referee(self) -> Referee:
        return Referee(self.fp32_engine, self.precision)

    def overruled(self, examples: Sequence[Example], outputs: Mapping[int, Floats]) -> dict[int, Floats]:
        """The fp32 outputs, by index, of the examples whose finite `outputs` give another prediction than fp32 does."""
        return self.referee.overruled(examples, outputs) if outputs and self.precision != "fp32" else {}


def prepare(
    checkpoint: Checkpoint,
    precision: str = "auto",
    chosen: Choices | None = None,
    engine: str = "auto",
    device: torch.device | None = None,
) -> Model:
    """Find the checkpoint's problem, and build the fastest engine that reproduces its logits."""
    if engine not in ("auto", *_ENGINES):
        raise InputError(f"Unknown engine {engine!r}. {choices(engine, ['auto', *_ENGINES])}")
    notices = [] if device else unusable_gpu_notices()
    device = device or best_device()
    precision = resolve_precision(precision, device)
    if checkpoint.has_unused_code:
        notices.append(
            f"Using transformers' code for {checkpoint.name}, not its own; --allow-remote-code runs its own."
        )
    with loading(checkpoint.name):
        problem = problem_of(checkpoint, chosen or Choices())
        probes = [each.windows[0].example if each.windows else each for each in problem.encode(problem.inputs.probes())]
        expected = {example: own_outputs(checkpoint, problem.head, example) for example in probes}
        tuned = None if engine == "general" else _checked_tuned(checkpoint, problem, expected)
        obstacle = tuned if isinstance(tuned, str) else None
        if obstacle and engine == "tuned":
            raise InputError(f"The tuned engine cannot run {checkpoint.name}: {obstacle}.")
        if obstacle:
            notices.append(f"Using the general engine, which is slower than the tuned one: {obstacle}.")
        notices += _head_notices(problem.head, chosen or Choices())
        name = "general" if obstacle or engine == "general" else "tuned"
        if name == "general":
            _check_general(checkpoint, problem, expected, device)
        if isinstance(tuned, Engine) and (tuned.device, tuned.dtype) == (device, DTYPES[precision]):
            built: Engine = tuned
        else:
            built = _ENGINES[name](checkpoint.module, problem, device, DTYPES[precision])
    built.in_tf32 = precision == "tf32"
    built.in_int8 = precision == "int8" and name == "tuned" and has_onednn(device)
    if precision == "int8" and name == "general":
        notices.append("The general engine has no int8, and computes in fp32.")
    return Model(checkpoint, problem, built, precision, notices=notices)


def _head_notices(head: Head, chosen: Choices) -> list[str]:
    if isinstance(head, OneLogit) and chosen.head == "auto":
        return [f"Reading the one output as the logit of {head.classes[1]!r}; --head regression reads it as a value."]
    if isinstance(head, Regression) and not chosen.thresholds:
        levels = ", ".join(f"{name!r} from {value:g}" for name, value in head.thresholds.items())
        return [f"A value counts as {levels}, the model's output on an empty input; --threshold moves that."]
    return []


def _reproduces(engine: Engine, expected: _Probes, tolerance: float) -> bool:
    ours, theirs = np.concatenate(engine.outputs(list(map(Variant, expected)))), np.concatenate(list(expected.values()))
    allowed = tolerance * np.abs(theirs).max() + _LEAST_TOLERANCE
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=allowed)


def _checked_tuned(checkpoint: Checkpoint, problem: Problem, expected: _Probes) -> TunedEngine | str:
    """The tuned engine on the CPU if it reproduces the checkpoint's logits, or else why it cannot stand in."""
    if (model_type := checkpoint.module.config.model_type) not in FAMILIES:
        return f"it has no {model_type} encoder"
    try:
        engine = TunedEngine(checkpoint.module, problem, torch.device("cpu"), torch.float32)
        if _reproduces(engine, expected, _TUNED_TOLERANCE):
            return engine
    except (AttributeError, RuntimeError) as error:
        return f"the checkpoint's modules differ from its family's ({error})"
    return "it does not reproduce the checkpoint's logits"


def _check_general(checkpoint: Checkpoint, problem: Problem, expected: _Probes, device: torch.device) -> None:
    """Refuse an architecture whose logits change when the general engine pads texts and swaps in its attention."""
    if not _reproduces(GeneralEngine(checkpoint.module, problem, device, torch.float32), expected, _GENERAL_TOLERANCE):
        raise InputError(
            f"{checkpoint.name} is not supported: the general engine does not reproduce the logits of this"
            f" {checkpoint.module.config.model_type} model."
        )
