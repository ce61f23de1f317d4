"""The metrics, each as a result per document. SQL turns those into figures. Importing one's module registers it."""

from saliency_ops.evaluation.metrics import answers, kendall, perturbation, pixels, rationales

__all__ = ["answers", "kendall", "perturbation", "pixels", "rationales"]
