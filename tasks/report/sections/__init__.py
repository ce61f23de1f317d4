"""The report's sections, in the order in which they and their findings appear.

A section is a function here, which runs its queries and lays out its charts, and a file of the same name in
templates/sections/, which has its words. The function returns the template's values, or None to leave the section out.
"""

from collections.abc import Callable

from saliency_ops.tasks.report.context import Context, Values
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

_FINDINGS = alerts, words, shortcuts, images, predictions, errors, slices, trend
_BACKGROUND = faithfulness, overlap, examples, layers, coverage, settings
SECTIONS: dict[str, Callable[[Context], Values | None]] = {each.__name__: each for each in (*_FINDINGS, *_BACKGROUND)}
