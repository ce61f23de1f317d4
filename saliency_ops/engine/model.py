"""A model that is ready to be explained: its problem, its engine and, if needed, its decoder."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError, choices, first_line
from saliency_ops.engine.base import Engine
from saliency_ops.engine.black_box import BlackBox, FunctionEngine, ModuleEngine
from saliency_ops.engine.composed import with_readings
from saliency_ops.engine.decoder import Decoder, load_decoder
from saliency_ops.engine.general import GeneralEngine, attend_by
from saliency_ops.engine.hardware import (
    DTYPES,
    best_device,
    has_onednn,
    is_out_of_memory,
    resolve_precision,
    unusable_gpu_notices,
)
from saliency_ops.engine.language import CausalEngine, EncoderDecoderEngine
from saliency_ops.engine.own import own_outputs
from saliency_ops.engine.problem import problem_of
from saliency_ops.engine.referee import Referee
from saliency_ops.engine.tuned import TunedEngine
from saliency_ops.engine.variants import Variant
from saliency_ops.models.checkpoint import Checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.families import FAMILIES
from saliency_ops.models.kinds import Kind
from saliency_ops.models.loading import loading
from saliency_ops.problems.base import Example, Problem
from saliency_ops.problems.classes import OneLogit, Regression
from saliency_ops.problems.composed import Composed
from saliency_ops.problems.plain_words import PlainWords

_ENGINES = TUNED, GENERAL, BLACK_BOX = TunedEngine.name, GeneralEngine.name, BlackBox.name
_GENERAL_BY_KIND = {Kind.CAUSAL: CausalEngine, Kind.ENCODER_DECODER: EncoderDecoderEngine}
_Probes = dict[Example, Floats]  # each with the outputs of the checkpoint's own forward pass

# How far an engine's logits may be from the checkpoint's own, as a share of the largest. The tuned engine is checked
# on the CPU, and has the general one to fall back on. That is checked on the real device, and has the black box.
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
            (exact := copy(self.engine.core)).in_int8 = False
            return with_readings(exact)
        with loading(self.checkpoint.name), torch.inference_mode(False):
            return with_readings(_built(self.engine.name, self.checkpoint, self.problem, self.engine.device))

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
    chosen, dtype = chosen or Choices(), DTYPES[precision]
    with loading(checkpoint.name):
        problem = problem_of(checkpoint, chosen)
        built, obstacle = _fastest(checkpoint, problem, engine, device)
        if (built.device, built.dtype) != (device, dtype):
            built = _built(built.name, checkpoint, problem, device, dtype)
    notices += [obstacle] if obstacle else []
    notices += problem.notices or _head_notices(problem, chosen)
    built.in_tf32 = precision == "tf32"
    built.in_int8 = precision == "int8" and built.name == TUNED and has_onednn(device)
    if checkpoint.kind is Kind.FUNCTION:  # it computes as it likes
        precision = "fp32"
    if precision == "int8" and built.name != TUNED:
        notices.append(f"The {built.name} engine has no int8, and computes in fp32.")
    return Model(checkpoint, problem, with_readings(built), precision, notices=notices)


def _built(
    name: str, checkpoint: Checkpoint, problem: Problem, device: torch.device, dtype: torch.dtype = torch.float32
) -> Engine:
    if name == BLACK_BOX:
        box = FunctionEngine if checkpoint.kind is Kind.FUNCTION else ModuleEngine
        return box(checkpoint.module, problem, device, dtype)
    kind = TunedEngine if name == TUNED else _GENERAL_BY_KIND.get(checkpoint.kind, GeneralEngine)
    return kind(checkpoint.module, problem, device, dtype)


def _fastest(checkpoint: Checkpoint, problem: Problem, asked: str, device: torch.device) -> tuple[Engine, str | None]:
    """The engine in float32, and a notice if it is not the best that such a model can have."""
    if checkpoint.kind is Kind.FUNCTION and asked not in ("auto", BLACK_BOX):
        raise InputError(f"{checkpoint.name} is a function, which no engine can see into. Leave out --engine.")
    if checkpoint.kind is Kind.FUNCTION or asked == BLACK_BOX:
        return _built(BLACK_BOX, checkpoint, problem, device), None
    expected = {example: own_outputs(checkpoint, problem, example) for example in _probes(problem)}
    notice = None
    if asked != GENERAL:
        if isinstance(tuned := _checked_tuned(checkpoint, problem, expected), Engine):
            return tuned, None
        if asked == TUNED:
            raise InputError(f"The tuned engine cannot run {checkpoint.name}: {tuned}.")
        if not checkpoint.kind.is_prompted:
            notice = f"Using the general engine, which is slower than the tuned one: {tuned}."
    if isinstance(general := _checked_general(checkpoint, problem, expected, device), Engine):
        return general, notice
    if asked == GENERAL or checkpoint.kind is Kind.IMAGES:
        raise InputError(f"{checkpoint.name} is not supported by the general engine: {general}.")
    notice = f"Explaining {checkpoint.name} by its predictions alone. The general engine cannot serve it: {general}."
    return _built(BLACK_BOX, checkpoint, problem, device), notice


def _probes(problem: Problem) -> list[Example]:
    """A few examples, as the model itself is given them."""
    inputs = problem.inputs
    examples = [each.windows[0].example if each.windows else each for each in problem.encode(inputs.probes())]
    if isinstance(inputs, Composed):
        return [reading.example for each in examples for reading in inputs.readings(each)[:2]]
    return examples


def _head_notices(problem: Problem, chosen: Choices) -> list[str]:
    head = problem.head
    if isinstance(head, OneLogit) and chosen.head == "auto" and not chosen.classes:
        form = "probability" if isinstance(problem.inputs, PlainWords) else "logit"
        return [f"Reading the one output as the {form} of {head.classes[1]!r}; --head regression reads it as a value."]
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
    if (model_type := checkpoint.module.config.model_type) not in FAMILIES or checkpoint.kind.is_prompted:
        return f"it has no {model_type} encoder"
    try:
        engine = TunedEngine(checkpoint.module, problem, torch.device("cpu"), torch.float32)
        if _reproduces(engine, expected, _TUNED_TOLERANCE):
            return engine
    except (AttributeError, RuntimeError) as error:
        return f"the checkpoint's modules differ from its family's ({error})"
    return "it does not reproduce the checkpoint's logits"


def _checked_general(checkpoint: Checkpoint, problem: Problem, expected: _Probes, device: torch.device) -> Engine | str:
    """The general engine, unless the logits change when it pads texts and swaps in its attention. Or else why not."""
    module = checkpoint.module
    own_attention = module.config._attn_implementation
    try:
        engine = _built(GENERAL, checkpoint, problem, device)
        if _reproduces(engine, expected, _GENERAL_TOLERANCE):
            return engine
        obstacle = f"it does not reproduce the logits of this {module.config.model_type} model"
    except Exception as error:  # a checkpoint's code can raise anything
        if is_out_of_memory(error):
            raise
        obstacle = f"it fails on this {module.config.model_type} model ({first_line(error).rstrip('.')})"
    attend_by(module, own_attention)
    return obstacle
