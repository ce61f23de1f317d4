"""The metrics. Each gives a result for every document, and the SQL views turn those into figures.

Each module that is imported here defines metrics, and importing it registers them.
"""

from saliency_ops.evaluation.metrics import answers, kendall, perturbation, pixels, rationales

__all__ = ["answers", "kendall", "perturbation", "pixels", "rationales"]
