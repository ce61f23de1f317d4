"""What an explainer is given and returns, and the table of them all."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

import numpy as np
from torch import Tensor

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError, choices, first_line
from saliency_ops.engine.base import Engine
from saliency_ops.engine.decoder import Decoder
from saliency_ops.engine.trace import Needs, Trace
from saliency_ops.explainers.options import Option
from saliency_ops.explainers.student import Student
from saliency_ops.problems.base import Example, Target

ENTRY_POINT_GROUP = "saliency_ops.explainers"

NeedsOf = Callable[[Mapping[str, Any], int], Needs]  # of the options and the number of blocks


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
    outputs: Sequence[Floats] | None = None  # on the whole inputs, if an earlier pass has them
    student: Student | None = None  # of the learned explainer, if one has been fitted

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
    """What an explainer returns for a batch."""

    scores: Tensor  # (batch, positions), padded on the right
    layers: Tensor | None = None  # (batch, layers, positions) terms that sum to the scores
    diagnostics: Mapping[str, Tensor] = field(default_factory=dict)  # (batch,) each


@dataclass(frozen=True)
class ExplainerDefinition:
    """An explainer's entry in the registry. With values for its options, it becomes a `Spec`."""

    name: str
    version: int  # rises whenever the scores would change, so that stored ones are not reused
    run: Callable[..., Attribution]
    options: Mapping[str, Option]
    needs: NeedsOf | None  # None: it calls the engine itself, or not at all
    decodes: bool
    is_yardstick: bool  # it plays the games for comparison, and its scores are neither stored nor findings
    cost: str
    paper: str
    only_predicts: bool = False  # it asks the engine for nothing but outputs


EXPLAINERS: dict[str, ExplainerDefinition] = {}  # the built-in ones

F = TypeVar("F", bound=Callable[..., Attribution])


def explainer(
    name: str,
    *,
    version: int,
    paper: str,
    cost: str = "1 shared pass",
    options: Mapping[str, Option] | None = None,
    needs: NeedsOf | None = None,
    decodes: bool = False,
    is_yardstick: bool = False,
    only_predicts: bool = False,
) -> Callable[[F], F]:
    """Register a function of a `Batch` and its options."""

    def register(run: F) -> F:
        EXPLAINERS[name] = ExplainerDefinition(
            name, version, run, options or {}, needs, decodes, is_yardstick, cost, paper, only_predicts
        )
        return run

    return register


def all_explainers() -> dict[str, ExplainerDefinition]:
    """The built-in explainers and the working plugins. The plugins that cannot be used are in `plugin_errors`."""
    return EXPLAINERS | _plugins()[0]


def plugin_errors() -> list[InputError]:
    """Why each plugin that is broken, or whose name is taken, was left out."""
    return [InputError(message) for message in _plugins()[1].values()]


def find_explainer(name: str) -> ExplainerDefinition:
    """The explainer of that name. Plugins are imported only for other names, so none can break a built-in one."""
    if name in EXPLAINERS:
        return EXPLAINERS[name]
    working, broken = _plugins()
    if name in working:
        return working[name]
    raise InputError(broken.get(name) or f"Unknown explainer {name!r}. {choices(name, sorted(all_explainers()))}")


@cache
def _plugins() -> tuple[dict[str, ExplainerDefinition], dict[str, str]]:
    working: dict[str, ExplainerDefinition] = {}
    broken: dict[str, str] = {}
    points = entry_points(group=ENTRY_POINT_GROUP)
    for point in points:
        try:
            if len(points.select(name=point.name)) > 1:
                raise InputError("another plugin has the same name")
            working[point.name] = _load(point)
        except Exception as error:  # importing a stranger's module can raise anything
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {first_line(error)}"
            broken[point.name] = (
                f"The explainer plugin {point.name!r} ({point.value}) cannot be used: {cause}. Fix or uninstall it."
            )
    return working, broken


def _load(point: EntryPoint) -> ExplainerDefinition:
    if point.name in EXPLAINERS:
        raise InputError("a built-in explainer has that name")
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", point.name):  # it becomes part of specs and of the store's paths
        raise InputError("a name may hold only lower-case letters, digits, dashes and underscores")
    definition = point.load()
    if not isinstance(definition, ExplainerDefinition):
        raise InputError("it is not a function decorated with saliency_ops.plugin.explainer")
    return replace(definition, name=point.name)
