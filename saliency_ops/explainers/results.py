"""One document's results from all the explainers that ran on it."""

from dataclasses import dataclass, field

import numpy as np

from saliency_ops.basics.arrays import Floats
from saliency_ops.explainers.specs import Spec
from saliency_ops.problems.base import Target


@dataclass
class Explained:
    target: Target
    outputs: Floats | None  # None if the target was given: the caller has the prediction already
    scores: dict[Spec, Floats] = field(default_factory=dict)
    layers: dict[Spec, Floats] = field(default_factory=dict)  # (layers, positions): row i is hidden state i's term
    diagnostics: dict[Spec, dict[str, float]] = field(default_factory=dict)  # like `layers`, only where a spec has any

    def copy(self) -> "Explained":
        """With arrays of its own. Equal documents share one result."""
        return Explained(
            self.target,
            None if self.outputs is None else self.outputs.copy(),
            {spec: each.copy() for spec, each in self.scores.items()},
            {spec: each.copy() for spec, each in self.layers.items()},
            {spec: dict(each) for spec, each in self.diagnostics.items()},
        )

    def has_finite_outputs(self) -> bool:
        return self.outputs is None or bool(np.isfinite(self.outputs).all())

    def has_finite_scores(self, spec: Spec) -> bool:
        parts = self.scores[spec], self.layers.get(spec, 0), *self.diagnostics.get(spec, {}).values()
        return all(np.isfinite(part).all() for part in parts)

    def is_finite(self) -> bool:
        return self.has_finite_outputs() and all(map(self.has_finite_scores, self.scores))
