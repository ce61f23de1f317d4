"""The explainers, and the code that chooses and runs them.

Each module that is imported here defines explainers, and importing it registers them. To add one, write a function
like `gradcam.gradcam`, and list its module here. `specs` parses what the user typed, `rehearsal` tries it on one small
input, and `run.explain` does the work. `maps`, `sampling`, `integration` and `totals` hold shared arithmetic.
"""

from saliency_ops.explainers import (
    altered,
    attcat,
    attention,
    chefer,
    decoded,
    gates,
    gradcam,
    gradients,
    gradsam,
    learned,
    paths,
    random,
    removals,
)

__all__ = [
    "altered",
    "attcat",
    "attention",
    "chefer",
    "decoded",
    "gates",
    "gradcam",
    "gradients",
    "gradsam",
    "learned",
    "paths",
    "random",
    "removals",
]
