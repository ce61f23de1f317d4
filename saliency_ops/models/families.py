"""Where each family of encoders keeps its weights, and how it tells positions apart."""

from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class BlockPaths:
    projections: tuple[str, ...]  # the query's, the key's and the value's, or one that gives all three
    attention_out: str
    attention_norm: str
    expand: str
    contract: str
    mlp_norm: str
    is_pre_norm: bool = False  # each norm comes before its sub-layer, and not after the residual sum
    is_gated: bool = False  # the first half of `expand`'s outputs is activated, and multiplies the second
    has_outliers: bool = False  # a few features are far larger than the rest, which int8 must allow for


@dataclass(frozen=True)
class Family:
    """A head's step is a module's path or an activation's name, which may be a {field} of the config."""

    blocks: str  # under the base model
    block: BlockPaths
    head: tuple[str, ...]  # a classifier's steps, applied to position 0 or to the mean
    activation: str = "hidden_act"  # the config's field
    positions: Literal["absolute", "bucketed", "disentangled", "rotary"] = "absolute"  # see engine/positions.py
    word_table: str = "word_embeddings"  # this and the next are under the base model's embeddings
    word_norm: str = "LayerNorm"
    final_norm: str | None = None  # under the base model, between the last block and any head
    token_head: tuple[str, ...] = ()  # what comes before the last layer of a head that reads every position
    blanks_masked: bool = False  # a masked token's embedding is zero, and it attends evenly to all the others


_BERT_BLOCK = BlockPaths(
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)
_DEBERTA_BLOCK = replace(_BERT_BLOCK, projections=tuple(f"{path}_proj" for path in _BERT_BLOCK.projections))
_MPNET_BLOCK = replace(
    _BERT_BLOCK,
    projections=("attention.attn.q", "attention.attn.k", "attention.attn.v"),
    attention_out="attention.attn.o",
    attention_norm="attention.LayerNorm",
)
_DISTILBERT_BLOCK = BlockPaths(
    ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.lin2",
    "output_layer_norm",
)
_MODERNBERT_BLOCK = BlockPaths(
    ("attn.Wqkv",),
    "attn.Wo",
    "attn_norm",
    "mlp.Wi",
    "mlp.Wo",
    "mlp_norm",
    is_pre_norm=True,
    is_gated=True,
    has_outliers=True,
)
_VIT_BLOCK = BlockPaths(
    ("attention.q_proj", "attention.k_proj", "attention.v_proj"),
    "attention.o_proj",
    "layernorm_before",
    "mlp.fc1",
    "mlp.fc2",
    "layernorm_after",
    is_pre_norm=True,
)
_ROBERTA = Family("encoder.layer", _BERT_BLOCK, ("classifier.dense", "tanh", "classifier.out_proj"))
_MODERNBERT_HEAD = ("head.dense", "head.act", "head.norm")

IMAGE_FAMILIES = {name: Family("layers", _VIT_BLOCK, (f"{name}.layernorm", "classifier")) for name in ("vit", "deit")}
FAMILIES = IMAGE_FAMILIES | {
    "bert": Family("encoder.layer", _BERT_BLOCK, ("bert.pooler.dense", "tanh", "classifier")),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "electra": Family("encoder.layer", _BERT_BLOCK, ("classifier.dense", "gelu", "classifier.out_proj")),
    "distilbert": Family(
        "transformer.layer", _DISTILBERT_BLOCK, ("pre_classifier", "relu", "classifier"), "activation"
    ),
    "mpnet": replace(_ROBERTA, block=_MPNET_BLOCK, positions="bucketed"),
    "deberta-v2": Family(  # DeBERTa-v3 has this model type too
        "encoder.layer",
        _DEBERTA_BLOCK,
        ("pooler.dense", "{pooler_hidden_act}", "classifier"),
        positions="disentangled",
        blanks_masked=True,
    ),
    "modernbert": Family(
        "layers",
        _MODERNBERT_BLOCK,
        (*_MODERNBERT_HEAD, "classifier"),
        "hidden_activation",
        positions="rotary",
        word_table="tok_embeddings",
        word_norm="norm",
        final_norm="final_norm",
        token_head=_MODERNBERT_HEAD,
    ),
}


def head_steps(module: Any) -> dict[int | None, tuple[str, ...]]:
    """The head's layers for each position that it reads. The key None means every position. Outputs are averaged.

    If the module `pools_mean`, the mean of the states stands in for position 0.
    """
    family = FAMILIES[module.config.model_type]
    if hasattr(module, "sentence_head"):
        return {}
    if hasattr(module, "qa_outputs"):
        return {None: ("qa_outputs",)}
    if _reads_every_position(module):
        return {None: (*family.token_head, "classifier")}
    if hasattr(module, "distillation_classifier"):
        return {0: ("deit.layernorm", "cls_classifier"), 1: ("deit.layernorm", "distillation_classifier")}
    return {0: tuple(step.format_map(vars(module.config)) for step in family.head)}


def pools_mean(module: Any) -> bool:
    """ModernBERT's config names a pooling even where the head has none."""
    has_pooling = hasattr(module, "classifier") and not _reads_every_position(module)
    return has_pooling and getattr(module.config, "classifier_pooling", None) == "mean"


def _reads_every_position(module: Any) -> bool:
    return type(module).__name__.endswith(("ForTokenClassification", "ForQuestionAnswering"))


def first_position(module: Any) -> int:
    """The position table's row for the first token. RoBERTa and its kin start after their pad id."""
    table = getattr(getattr(module.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else int(padding) + 1
