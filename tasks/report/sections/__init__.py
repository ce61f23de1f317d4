"""The report's sections, in the order in which they and their findings appear. One with nothing to show gives None."""

from collections.abc import Callable

from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.parts import Section
from saliency_ops.tasks.report.sections.alerts import alerts
from saliency_ops.tasks.report.sections.coverage import coverage
from saliency_ops.tasks.report.sections.errors import errors
from saliency_ops.tasks.report.sections.examples import examples
from saliency_ops.tasks.report.sections.faithfulness import faithfulness
from saliency_ops.tasks.report.sections.images import images
from saliency_ops.tasks.report.sections.layers import layers
from saliency_ops.tasks.report.sections.overlap import overlap
from saliency_ops.tasks.report.sections.predictions import predictions
from saliency_ops.tasks.report.sections.settings import settings
from saliency_ops.tasks.report.sections.shortcuts import shortcuts
from saliency_ops.tasks.report.sections.slices import slices
from saliency_ops.tasks.report.sections.trend import trend
from saliency_ops.tasks.report.sections.words import words

SECTIONS: dict[str, Callable[[Context], Section | None]] = {
    "alerts": alerts,
    "words": words,
    "shortcuts": shortcuts,
    "images": images,
    "predictions": predictions,
    "errors": errors,
    "slices": slices,
    "trend": trend,
    "faithfulness": faithfulness,
    "overlap": overlap,
    "examples": examples,
    "layers": layers,
    "coverage": coverage,
    "settings": settings,
}
