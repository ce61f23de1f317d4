"""The explainers. Importing one's module registers it."""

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
    "paths",
    "random",
    "removals",
]
