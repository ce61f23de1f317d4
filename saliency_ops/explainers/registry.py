"""What an explainer is given and returns, and the table of them all."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from torch import Tensor

from saliency_ops.engine.base import Engine
from saliency_ops.engine.trace import Needs, Trace
from saliency_ops.explainers.options import Option
from saliency_ops.models.decoder import Decoder
from saliency_ops.problems.base import Example, Target


@dataclass(frozen=True)
class Batch:
    """The documents that an explainer is called on. One that declared needs also gets their trace."""

    examples: Sequence[Example]
    targets: Sequence[Target]
    engine: Engine
    decoder: Decoder | None
    seed: int | str
    traced: Trace | None = None
    shared: dict[object, Tensor] = field(default_factory=dict)  # work that several explainers of this batch can reuse

    @property
    def trace(self) -> Trace:
        assert self.traced is not None, "only an explainer that declares its needs is given a trace"
        return self.traced

    def generator(self, example: Example) -> np.random.Generator:
        """Random numbers that depend on the seed and the document, and never on its batch or shard."""
        digest = hashlib.sha256(f"{self.seed}:".encode())
        for values in example.inputs.values():
            digest.update(values.tobytes())
        return np.random.default_rng(int.from_bytes(digest.digest()))


@dataclass(frozen=True)
class Attribution:
    scores: Tensor  # (batch, positions), padded on the right
    layers: Tensor | None = None  # (batch, layers, positions) terms that sum to the scores
    diagnostics: Mapping[str, Tensor] = field(default_factory=dict)  # (batch,) each


@dataclass(frozen=True)
class Method:
    name: str
    version: int  # rises whenever the scores would change, so that stored ones are not reused
    run: Callable[..., Attribution]
    options: Mapping[str, Option]
    needs: Callable[[Mapping[str, Any]], Needs] | None  # None: it calls the engine itself, or not at all
    decodes: bool
    is_yardstick: bool  # it plays the games for comparison, and its scores are neither stored nor findings


METHODS: dict[str, Method] = {}

F = TypeVar("F", bound=Callable[..., Attribution])


def explainer(
    name: str,
    *,
    version: int,
    options: Mapping[str, Option],
    needs: Callable[[Mapping[str, Any]], Needs] | None = None,
    decodes: bool = False,
    is_yardstick: bool = False,
) -> Callable[[F], F]:
    """Register a function of a `Batch` and its options."""

    def register(run: F) -> F:
        METHODS[name] = Method(name, version, run, options, needs, decodes, is_yardstick)
        return run

    return register
