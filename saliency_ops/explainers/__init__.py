"""The explainers. Importing one's module registers it."""

from saliency_ops.explainers import attcat, decoded, gates, gradcam, random

__all__ = ["attcat", "decoded", "gates", "gradcam", "random"]
