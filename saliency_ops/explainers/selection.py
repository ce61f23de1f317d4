"""The explainers that a model gets, with the decoder that they need."""

from collections.abc import Sequence

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.decoder import find_decoder
from saliency_ops.engine.model import Model
from saliency_ops.explainers.rehearsal import obstacle_to
from saliency_ops.explainers.specs import parse_spec, split_spec
from saliency_ops.models.kinds import Kind

_DECODED, _ON_IMAGES, _GATES = "decoded-gradcam", "generic-attention", "gates"
BY_PREDICTIONS = "shapley:samples=8,removal=hide"


def select_explainers(model: Model, asked: Sequence[str] | None, decoder: str | None, allow_pickle: bool) -> list[str]:
    """The explainers that were asked for, or else the default ones. Gives the model a decoder if any needs one.

    If no decoder is found, an explainer that was asked for is an error, and a default one is left out with a notice.
    """
    if asked is None and decoder is None and model.checkpoint.kind is Kind.IMAGES:
        model.notices.append(f"Using {_ON_IMAGES} in place of {_DECODED}, since images have no masked-LM head.")
        return [_ON_IMAGES]
    if asked is None and decoder is None:
        if obstacle_to(model, parse_spec(_GATES, model.engine.layer_count)):
            model.notices.append(f"Using {BY_PREDICTIONS}, which needs only predictions: 8 for each token of a text.")
            return [BY_PREDICTIONS]
        if model.checkpoint.kind not in (Kind.TEXTS, Kind.ANSWERS) or model.engine is not model.engine.core:
            return [_GATES]
    if asked is not None and not any(split_spec(text)[0].decodes for text in asked):
        return list(asked)
    try:
        model.decoder = find_decoder(model.checkpoint, model.engine, decoder, allow_pickle)
    except InputError as error:
        if asked is None and decoder is None:
            model.notices.append(f"Leaving out {_DECODED}. {error}")
            return [_GATES]
        raise InputError(f"{error} Or choose another explainer, such as --explainer {_GATES}.") from error
    return [_DECODED, _GATES] if asked is None else list(asked)
