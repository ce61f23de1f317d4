"""The explainers. Importing one's module registers it."""

from saliency_ops.explainers import decoded, gates, gradcam, random

__all__ = ["decoded", "gates", "gradcam", "random"]
