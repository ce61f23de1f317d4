"""A classifier that is ready to be explained: its problem, its engine and, if needed, its decoder."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from saliency_ops.arrays import Floats
from saliency_ops.engine.base import Engine
from saliency_ops.engine.families import FAMILIES
from saliency_ops.engine.general import GeneralEngine
from saliency_ops.engine.hardware import DTYPES, best_device, has_bf16, resolve_precision
from saliency_ops.engine.tuned import TunedEngine
from saliency_ops.engine.variants import Variant
from saliency_ops.errors import InputError, choices
from saliency_ops.models.checkpoint import Checkpoint, loading
from saliency_ops.models.decoder import Decoder, load_decoder
from saliency_ops.problems.classification import TextClassification

_ENGINES: dict[str, Callable[..., Engine]] = {"tuned": TunedEngine, "general": GeneralEngine}
_PROBES = ["Fine.", "The plot drags at first, but the last hour is well worth the wait!", "I would not go back there."]


@dataclass
class Model:
    checkpoint: Checkpoint
    problem: TextClassification
    engine: Engine
    precision: str
    decoder: Decoder | None = None
    notices: list[str] = field(default_factory=list)

    @cached_property
    def in_fp32(self) -> "Model":
        """The same model, for documents that overflow in half precision."""
        with loading(self.checkpoint.name):
            engine = _ENGINES[self.engine.name](self.checkpoint.module, self.problem, self.engine.device, torch.float32)
        decoder = self.decoder and load_decoder(self.decoder.source, self.checkpoint, engine)
        return replace(self, engine=engine, precision="fp32", decoder=decoder)


def prepare(
    checkpoint: Checkpoint,
    precision: str = "auto",
    max_length: int | None = None,
    engine: str = "auto",
    device: torch.device | None = None,
) -> Model:
    if engine not in ("auto", *_ENGINES):
        raise InputError(f"Unknown engine {engine!r}. {choices(engine, ['auto', *_ENGINES])}")
    device = device or best_device()
    precision = resolve_precision(precision, device)
    readout = 0 if checkpoint.module.config.model_type in FAMILIES else None
    problem = TextClassification(checkpoint.tokenizer, checkpoint.classes, _max_length(checkpoint, max_length), readout)
    notices = []
    with loading(checkpoint.name):
        expected = _own_logits(checkpoint, problem)
        obstacle = None if engine == "general" else _tuned_obstacle(checkpoint, problem, expected)
        if obstacle and engine == "tuned":
            raise InputError(f"The tuned engine cannot run {checkpoint.name}: {obstacle}.")
        if obstacle:
            notices.append(f"Using the general engine, which is slower than the tuned one: {obstacle}.")
        name = "general" if obstacle or engine == "general" else "tuned"
        if name == "general":
            _check_general(checkpoint, problem, expected, device)
        built = _ENGINES[name](checkpoint.module, problem, device, DTYPES[precision])
    return Model(checkpoint, problem, built, precision, notices=notices)


def slow_precision_notices(precision: str, device: torch.device) -> list[str]:
    is_native = has_bf16(device) if precision == "bf16" else precision == "fp32" or device.type == "cuda"
    return [] if is_native else [f"This machine emulates {precision}, which is slower than fp32."]


def _max_length(checkpoint: Checkpoint, requested: int | None) -> int:
    limit = checkpoint.token_limit
    if requested is None:
        return int(min(limit, checkpoint.tokenizer.model_max_length))
    least = checkpoint.tokenizer.num_special_tokens_to_add() + 1
    if not least <= requested <= limit:
        raise InputError(f"--max-length must be from {least} to {limit} for {checkpoint.name}, not {requested}.")
    return requested


def _own_logits(checkpoint: Checkpoint, problem: TextClassification) -> Floats:
    """The probes' logits from the checkpoint's own forward pass, one text at a time."""
    module = checkpoint.module
    ids = [torch.from_numpy(example.inputs["input_ids"]).to(module.device) for example in problem.encode(_PROBES)]
    with torch.no_grad():
        logits = torch.cat([problem.read(module(input_ids=each[None])) for each in ids]).cpu().numpy()
    if not np.isfinite(logits).all():
        raise InputError(f"{checkpoint.name} gives logits that are not finite: its weights are damaged.")
    return logits


def _reproduces(engine: Engine, expected: Floats, tolerance: float) -> bool:
    ours = np.stack(engine.outputs([Variant(example) for example in engine.problem.encode(_PROBES)]))
    return ours.shape == expected.shape and np.allclose(ours, expected, 0, tolerance * np.abs(expected).max() + 1e-7)


def _tuned_obstacle(checkpoint: Checkpoint, problem: TextClassification, expected: Floats) -> str | None:
    """Why the tuned engine cannot stand in for the checkpoint's own modules, or None if it reproduces their logits."""
    if (model_type := checkpoint.module.config.model_type) not in FAMILIES:
        return f"it has no {model_type} encoder"
    try:
        if _reproduces(TunedEngine(checkpoint.module, problem, torch.device("cpu"), torch.float32), expected, 1e-4):
            return None
    except (AttributeError, RuntimeError) as error:
        return f"the checkpoint's modules differ from its family's ({error})"
    return "it does not reproduce the checkpoint's logits"


def _check_general(checkpoint: Checkpoint, problem: TextClassification, expected: Floats, device: torch.device) -> None:
    """The general engine pads texts and swaps in its own attention, and some architectures survive neither."""
    if not _reproduces(GeneralEngine(checkpoint.module, problem, device, torch.float32), expected, 1e-3):
        raise InputError(
            f"{checkpoint.name} is not supported: the general engine does not reproduce the logits of this"
            f" {checkpoint.module.config.model_type} model."
        )
