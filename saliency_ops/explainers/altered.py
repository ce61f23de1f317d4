"""Gradient × activation under altered backward rules, which `engine/rules.py` holds."""

from collections.abc import Mapping
from typing import Any

import torch

from saliency_ops.engine.trace import Needs, Rules
from saliency_ops.engine.variants import WORDS
from saliency_ops.explainers.options import Choice
from saliency_ops.explainers.registry import Attribution, Batch, explainer

# With the attention map a constant (CP-LRP), AttnLRP's rules are LibraGrad's. A gated MLP's product stays halved.
_ATTENTION_RULES = {"halved": Rules.ATTNLRP, "constant": Rules.LIBRA}


@explainer(
    "attnlrp",
    version=1,
    paper="Achtibat et al. 2024",
    cost="1 pass",
    options={"attention": Choice("halved", ("constant",))},
    needs=lambda options, _: Needs(hidden=frozenset({WORDS}), rules=_ATTENTION_RULES[options["attention"]]),
)
def attnlrp(batch: Batch, attention: str) -> Attribution:
    """Gradient × word vector, under AttnLRP's backward rules."""
    return Attribution(batch.trace.saliency(WORDS))


def _summed_layers(layers: str, blocks: int) -> range:
    return range(blocks if layers == "all" else 1)


def _libra_needs(options: Mapping[str, Any], blocks: int) -> Needs:
    hidden = frozenset(_summed_layers(options["layers"], blocks))
    return Needs(hidden, rules=Rules.LIBRA, biases=options["biases"] == "true")


@explainer(
    "libra",
    version=1,
    paper="LibraGrad",
    cost="1 pass",
    options={"layers": Choice("all", ("input",)), "biases": Choice("false", ("true",))},
    needs=_libra_needs,
)
def libra(batch: Batch, layers: str, biases: str) -> Attribution:
    """Gradient × activation under LibraGrad's rules, summed over the inputs of all blocks or of the first alone.

    With `layers=input` and `biases=true`, a text's scores sum to the logit.
    """
    terms = [batch.trace.saliency(layer) for layer in _summed_layers(layers, batch.engine.layer_count)]
    if biases == "true":
        assert batch.trace.bias_saliency is not None
        terms.append(batch.trace.bias_saliency)
    return Attribution(torch.stack(terms).sum(0))
