"""The metrics, each as a result per document. SQL turns those into figures. Importing one's module registers it."""

from saliency_ops.metrics import kendall, perturbation, rationales

__all__ = ["kendall", "perturbation", "rationales"]
