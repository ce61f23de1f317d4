"""The explainers that read relevance propagation (Chefer, Gur and Wolf, 2021)."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from saliency_ops.engine.trace import Needs, Rules, Trace
from saliency_ops.explainers import maps
from saliency_ops.explainers.options import Block, Choice
from saliency_ops.explainers.registry import Attribution, Batch, explainer

_PAPER = "Chefer et al. 2021"
_COST = "1 relevance pass in float64"
_EARLY_BLOCK = 2  # the block of the paper's third ablation, counted from the input
_RULES = {"rules": Choice("plain", ("joint",))}


def _by_gradient(trace: Trace, block: int) -> Tensor:
    """Only the gradient is against a foil. If both were, the product would also be positive for the foil's evidence."""
    return (trace.attention_grads[block] * trace.target_relevance[block]).relu_()


def _by_attention(trace: Trace, block: int) -> Tensor:
    return (trace.attention[block] * trace.attention_relevance[block]).relu_()


def _blocks(variant: str, start: int, count: int) -> list[int]:
    if variant == "last-block":
        return [count]
    if variant == "early-block":
        return [min(_EARLY_BLOCK, count)]
    return list(range(start, count + 1))


def _needs(options: Mapping[str, Any], count: int) -> Needs:
    blocks = frozenset(_blocks(options["variant"], options["start"], count))
    return Needs(attention=blocks, rules=Rules.JOINT, backward=options["variant"] != "no-gradient")


@explainer(
    "transformer-attribution",
    version=1,
    paper=_PAPER,
    cost=_COST,
    options={
        "start": Block(1),
        "normalize": Choice("auto", ("true", "false")),
        "variant": Choice("full", ("no-gradient", "last-block", "early-block")),
    },
    needs=_needs,
)
def transformer_attribution(batch: Batch, start: int, normalize: str, variant: str) -> Attribution:
    """The rollout of the positive part of each attention map's relevance × its gradient."""
    kind = _by_attention if variant == "no-gradient" else _by_gradient
    by_block = maps.head_means(batch, kind, _blocks(variant, start, batch.engine.layer_count))
    if variant.endswith("-block"):
        scores = maps.readout_row(batch, by_block[0])
    else:
        is_text = batch.examples[0].patch_grid is None
        _, scores = maps.roll_out(batch, by_block, is_text if normalize == "auto" else normalize == "true")
    return Attribution(maps.without_readout(batch, scores))


@explainer(
    "partial-lrp",
    version=1,
    paper=_PAPER,
    cost=f"{_COST}, back through one block",
    options=_RULES,
    needs=lambda options, blocks: Needs(attention=frozenset({blocks}), rules=Rules(options["rules"]), backward=False),
)
def partial_lrp(batch: Batch, rules: str) -> Attribution:
    """The positive relevance of the last block's attention, averaged over heads."""
    relevance = maps.readout_row(batch, batch.trace.attention_relevance[batch.engine.layer_count])
    return Attribution(maps.without_readout(batch, relevance.relu().mean(1)))


@explainer(
    "full-lrp",
    version=1,
    paper=_PAPER,
    cost=_COST,
    options=_RULES,
    needs=lambda options, _: Needs(hidden=frozenset({0}), rules=Rules(options["rules"]), backward=False),
)
def full_lrp(batch: Batch, rules: str) -> Attribution:
    """The relevance that reaches the embeddings, or each patch's pixels."""
    return Attribution(maps.without_readout(batch, batch.trace.hidden_relevance[0]))
