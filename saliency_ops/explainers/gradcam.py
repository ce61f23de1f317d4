"""Grad-CAM at one layer. It is the shortest explainer, and a good one to copy."""

from saliency_ops.engine.trace import Needs
from saliency_ops.explainers.options import Layer
from saliency_ops.explainers.registry import Attribution, Batch, explainer


@explainer(
    "gradcam",
    version=1,
    paper="Hou and Castanon 2023",
    options={"layer": Layer("0")},
    needs=lambda options, _: Needs(hidden=frozenset({options["layer"]})),
)
def gradcam(batch: Batch, layer: int) -> Attribution:
    """The positive part of gradient × activation at one layer, position by position (Hou and Castanon, 2023)."""
    return Attribution(batch.trace.saliency(layer).relu())
