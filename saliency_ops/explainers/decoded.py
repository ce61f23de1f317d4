"""Decoding Layer Saliency (Hou and Castanon, 2023).

A deep hidden state no longer stands for the token at its position. The pre-trained language-model head says which of
the input's tokens it does stand for, and its saliency goes to those.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from saliency_ops.engine.trace import Needs
from saliency_ops.explainers.gradients import absolute_shares
from saliency_ops.explainers.options import Choice, Count, Layer, Option
from saliency_ops.explainers.registry import Attribution, Batch, explainer
from saliency_ops.problems.base import Objective

_OPTIONS: dict[str, Option] = {"layer": Layer("auto"), "form": Choice("equation", ("algorithm",)), "top": Count(None)}


@explainer(
    "decoded-gradcam",
    version=1,
    paper="Hou and Castanon 2023",
    options=_OPTIONS,
    needs=lambda options, _: Needs(hidden=frozenset({options["layer"]})),
    cost="1 shared pass, and the decoder",
    decodes=True,
)
def decoded_gradcam(batch: Batch, layer: int, form: str, top: int | None) -> Attribution:
    """The positive part of a layer's gradient × activation, credited to the tokens that its states decode to."""
    return Attribution(_decode(batch, layer, form, top, torch.relu))


@explainer(
    "decoded-simple",
    version=1,
    paper="Hou and Castanon 2023",
    options=_OPTIONS,
    needs=lambda options, _: Needs(hidden=frozenset({options["layer"]}), objective=Objective.LOSS),
    cost="1 pass, and the decoder",
    decodes=True,
)
def decoded_simple(batch: Batch, layer: int, form: str, top: int | None) -> Attribution:
    """Like `decoded-gradcam`, but for the loss, in absolute value, and as shares of the text's total."""
    scores = _decode(batch, layer, form, top, torch.abs)
    return Attribution(absolute_shares(scores))


def _decode(batch: Batch, layer: int, form: str, top: int | None, rectify: Callable[[Tensor], Tensor]) -> Tensor:
    trace = batch.trace
    token_ids, visible = trace.grid.inputs["input_ids"], trace.grid.visible
    if (key := ("decoded", layer)) not in batch.shared:
        assert batch.decoder is not None
        batch.shared[key] = batch.decoder.probabilities(trace.hidden[layer], token_ids, visible)
    # A token type is scored at its first occurrence, and its later ones copy that, so they tie exactly.
    first = (token_ids[:, :, None] == token_ids[:, None, :]).byte().argmax(-1)
    is_type = (first == torch.arange(first.shape[1], device=first.device)) & visible
    shares = torch.where(is_type[:, :, None], batch.shared[key], 0)  # (batch, types, states)
    if top is not None and top < shares.shape[1]:
        largest = shares.topk(top, dim=1)
        shares = torch.zeros_like(shares).scatter(1, largest.indices, largest.values)
    saliency = trace.saliency(layer)[:, :, None]
    scores = rectify(shares @ saliency) if form == "equation" else shares @ rectify(saliency)
    return torch.where(visible, scores[:, :, 0].gather(1, first), 0)
