"""Grad-SAM (Barkan et al., 2021), and the paper's four ablations."""

from saliency_ops.engine.trace import Needs
from saliency_ops.explainers import maps
from saliency_ops.explainers.options import Choice
from saliency_ops.explainers.registry import Attribution, Batch, explainer

_ABLATIONS: dict[str, maps.Map] = {
    "att": maps.attention,
    "att-grad": maps.gradient,
    "att-grad-r": maps.positive_gradient,
    "att-x-att-grad": maps.product,
}


@explainer(
    "gradsam",
    version=1,
    paper="Barkan et al. 2021",
    options={"variant": Choice("full", tuple(_ABLATIONS)), "axis": Choice("key", ("query",))},
    needs=lambda options, blocks: Needs(attention=maps.every_block(blocks), backward=options["variant"] != "att"),
)
def gradsam(batch: Batch, variant: str, axis: str) -> Attribution:
    """Attention × the positive part of its gradient, averaged over blocks, heads and the other axis."""
    by_block = maps.head_means(batch, maps.positive_product if variant == "full" else _ABLATIONS[variant])
    mean = sum(by_block[1:], by_block[0]) / len(by_block)
    return Attribution(maps.received(batch, mean if axis == "key" else mean.mT))
