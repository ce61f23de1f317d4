"""The report's sections, in the order in which they and their notes appear.

The section NAME is the function NAME in NAME.py, which runs its queries and lays out its charts, and the template
sections/NAME.html, which has its words. The function returns the template's values, or None to leave the section out.
"""

from collections.abc import Callable
from importlib import import_module

from saliency_ops.tasks.report.context import Context, Values

_RESULTS = "alerts", "entities", "words", "shortcuts", "images", "predictions", "errors", "slices", "trend"
_BACKGROUND = "faithfulness", "overlap", "examples", "layers", "coverage", "settings"
SECTIONS: dict[str, Callable[[Context], Values | None]] = {
    name: getattr(import_module(f"{__name__}.{name}"), name) for name in (*_RESULTS, *_BACKGROUND)
}
