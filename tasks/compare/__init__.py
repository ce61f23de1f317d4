"""What changed between two sets of runs, judged against sampling noise. It reads nothing but the views."""

from saliency_ops.tasks.compare.comparison import compare
from saliency_ops.tasks.compare.criteria import Criteria
from saliency_ops.tasks.compare.results import Comparison
from saliency_ops.tasks.compare.series import TrendPoint, trend
from saliency_ops.tasks.compare.writing import headline

__all__ = ["Comparison", "Criteria", "TrendPoint", "compare", "headline", "trend"]
