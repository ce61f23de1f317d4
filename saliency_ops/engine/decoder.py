"""The decoder: the masked-LM head of the pre-trained checkpoint that a classifier was fine-tuned from."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import torch
from huggingface_hub import metadata_load
from torch import Tensor
from transformers import AutoModelForMaskedLM
from yaml import YAMLError

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.base import Engine
from saliency_ops.engine.hardware import to_device
from saliency_ops.engine.layers import Layer, Linear, frozen_stack
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.models.checkpoint import Checkpoint
from saliency_ops.models.kinds import Kind
from saliency_ops.models.loading import loading
from saliency_ops.models.locating import locate_weights
from saliency_ops.models.pickles import loadable
from saliency_ops.models.source import Source
from saliency_ops.problems.base import Example
from saliency_ops.problems.texts import Texts

_VOCABULARY_CHUNK = 2048  # tokens scored at once, so that the logits of a whole vocabulary are never in memory
_PROBE = "The old library by the river opens early, and many people from the town come there to read the news."
# The right head gives back most of the probe at its best layer; an unrelated checkpoint's gives back almost none.
# No threshold can also refuse a relative: the heads of BERT and DistilBERT decode each other as well as their own.
_LEAST_DECODED_SHARE = 0.3

# The steps from a hidden state to the vocabulary. A name that is no module's path is an activation.
_BERT_HEAD = ("cls.predictions.transform", "cls.predictions.decoder")
_ROBERTA_HEAD = ("lm_head.dense", "gelu", "lm_head.layer_norm", "lm_head.decoder")
_HEADS = {
    **dict.fromkeys(["bert", "deberta-v2"], _BERT_HEAD),
    **dict.fromkeys(["roberta", "xlm-roberta", "camembert", "mpnet"], _ROBERTA_HEAD),
    "distilbert": ("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"),
    "albert": ("predictions.dense", "predictions.activation", "predictions.LayerNorm", "predictions.decoder"),
    "modernbert": ("model.final_norm", "head", "decoder"),
}

# (model type, hidden size, blocks, vocabulary size)
_BASES = {
    ("bert", 768, 12, 30522): "google-bert/bert-base-uncased",
    ("bert", 768, 12, 28996): "google-bert/bert-base-cased",
    ("bert", 1024, 24, 30522): "google-bert/bert-large-uncased",
    ("bert", 1024, 24, 28996): "google-bert/bert-large-cased",
    ("bert", 768, 12, 119547): "google-bert/bert-base-multilingual-cased",
    ("bert", 768, 12, 105879): "google-bert/bert-base-multilingual-uncased",
    ("distilbert", 768, 6, 30522): "distilbert/distilbert-base-uncased",
    ("distilbert", 768, 6, 28996): "distilbert/distilbert-base-cased",
    ("distilbert", 768, 6, 119547): "distilbert/distilbert-base-multilingual-cased",
    ("roberta", 768, 6, 50265): "distilbert/distilroberta-base",
    ("roberta", 768, 12, 50265): "FacebookAI/roberta-base",
    ("roberta", 1024, 24, 50265): "FacebookAI/roberta-large",
    ("xlm-roberta", 768, 12, 250002): "FacebookAI/xlm-roberta-base",
    ("xlm-roberta", 1024, 24, 250002): "FacebookAI/xlm-roberta-large",
    ("camembert", 768, 12, 32005): "almanach/camembert-base",
    ("albert", 768, 12, 30000): "albert/albert-base-v2",
    ("mpnet", 768, 12, 30527): "microsoft/mpnet-base",
    ("modernbert", 768, 22, 50368): "answerdotai/ModernBERT-base",
    ("modernbert", 1024, 28, 50368): "answerdotai/ModernBERT-large",
}


class Decoder:
    """Reads a hidden state as a distribution over the whole vocabulary."""

    def __init__(self, source: Source, module: Any, device: torch.device, dtype: torch.dtype) -> None:
        *steps, projection = _HEADS[module.config.model_type]
        self.source = source
        self._dtype = dtype
        self._transform: Layer = frozen_stack(module, steps, device)
        self._weight: Tensor = module.get_submodule(projection).weight.detach().to(device)
        bias = module.get_submodule(projection).bias
        self._bias: Tensor = torch.zeros_like(self._weight[:, 0]) if bias is None else bias.detach().to(device)
        pieces = zip(self._weight.split(_VOCABULARY_CHUNK), self._bias.split(_VOCABULARY_CHUNK), strict=True)
        self._chunks = [Linear(weight, bias, device, dtype) for weight, bias in pieces]

    def probabilities(self, states: Tensor, token_ids: Tensor, visible: Tensor) -> Tensor:
        """(batch, i, j) the probability that the state at column j decodes to the token at column i.

        Only the normaliser needs the whole vocabulary, and it is summed a chunk at a time.
        """
        features = self._transform(states[visible])
        rows = features.to(self._dtype)
        normaliser = torch.stack([chunk(rows).float().logsumexp(-1) for chunk in self._chunks]).logsumexp(0)
        spread = features.new_zeros(*visible.shape, features.shape[-1])
        shift = features.new_full(visible.shape, torch.inf)
        spread[visible], shift[visible] = features, normaliser
        logits = self._weight[token_ids] @ spread.mT + self._bias[token_ids][:, :, None]
        return (logits - shift[:, None, :]).exp()

    def likeliest(self, states: Tensor) -> Tensor:
        return torch.nn.functional.linear(self._transform(states), self._weight, self._bias).argmax(-1)


def load_decoder(source: Source, checkpoint: Checkpoint, engine: Engine) -> Decoder:
    """Load the source's masked-LM head, and check that it decodes this classifier's hidden states."""
    with loading(source.name), loadable(source) as folder:
        module, report = AutoModelForMaskedLM.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
        )
    theirs, ours = module.config, checkpoint.module.config
    if report["missing_keys"]:
        raise InputError(f"{source.name} has no trained masked-LM head.")
    if theirs.model_type not in _HEADS:
        raise InputError(f"{source.name} is a {theirs.model_type} model, whose masked-LM head is not supported.")
    if (theirs.hidden_size, theirs.vocab_size) != (ours.hidden_size, ours.vocab_size):
        raise InputError(
            f"{source.name} has {theirs.hidden_size} features and {theirs.vocab_size} tokens, but the classifier has"
            f" {ours.hidden_size} and {ours.vocab_size}."
        )
    with torch.inference_mode(False):
        decoder = Decoder(source, module, engine.device, engine.dtype)
    # The engine's own problem may cut the probe to a few tokens, too few to judge by.
    (probe,) = Texts(checkpoint.processor, checkpoint.token_limit).encode([_PROBE])
    if (share := _decoded_share(decoder, engine, probe)) < _LEAST_DECODED_SHARE:
        raise InputError(f"{source.name} decodes only {share:.0%} of a probe text from the classifier's hidden states.")
    return decoder


def _decoded_share(decoder: Decoder, engine: Engine, example: Example) -> float:
    """The share of a probe text's tokens that decode to themselves, at the layer where most do."""
    needs = Needs(hidden=frozenset(range(engine.layer_count + 1)), backward=False)
    (trace,) = engine.trace([Variant(example)], None, needs)
    content = to_device(example.content, engine.device)
    token_ids = trace.grid.inputs["input_ids"][0, content]
    return max(float((decoder.likeliest(h[0, content]) == token_ids).float().mean()) for h in trace.hidden.values())


def find_decoder(checkpoint: Checkpoint, engine: Engine, named: str | None, allow_pickle: bool) -> Decoder:
    """The named decoder, or else the first that works of the adapter's base, the model card's, and the usual one."""
    if checkpoint.kind is Kind.FUNCTION or engine is not engine.core:
        raise InputError("Decoding needs the hidden states of a model that reads each row once.")
    if checkpoint.module.config.model_type not in _HEADS:
        raise InputError(
            f"Decoding needs a masked-LM head, and {checkpoint.module.config.model_type} models have none."
        )
    if named is not None:
        try:
            return load_decoder(locate_weights(named, allow_pickle), checkpoint, engine)
        except InputError as error:
            raise InputError(f"--decoder cannot be used. {error}") from error
    refusals = []
    for name in dict.fromkeys(likely_bases(checkpoint)):
        try:  # --allow-pickle does not extend to a checkpoint that the user has not named
            return load_decoder(locate_weights(name), checkpoint, engine)
        except InputError as error:
            refusals.append(f" {error}")
    raise InputError(
        f"The decoded explainers need the pre-trained checkpoint that {checkpoint.name} was fine-tuned from, and none"
        f" was found.{''.join(refusals)} If it has a masked-LM head, name it with --decoder."
    )


def likely_bases(checkpoint: Checkpoint) -> Iterator[str]:
    """The checkpoints that may have its masked-LM head, the likeliest first."""
    source, config = checkpoint.source, checkpoint.module.config
    if config.model_type not in _HEADS:
        return
    if source is None and config.name_or_path:
        yield config.name_or_path  # a model trained in this process still bears its base's name
        with suppress(InputError):
            source = locate_weights(config.name_or_path)
    if source and source.base:
        yield source.base.name
    for each in filter(None, [source, source and source.base]):
        yield from _card_bases(each)
    if base := _BASES.get((config.model_type, config.hidden_size, config.num_hidden_layers, config.vocab_size)):
        yield base


def _card_bases(source: Source) -> list[str]:
    try:
        named = (metadata_load(source.folder / "README.md") or {}).get("base_model") or []
    except (OSError, ValueError, YAMLError):  # no card, or one without readable metadata: it names no base
        return []
    return [name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str)]
