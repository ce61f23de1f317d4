"""Where each family of encoders keeps its weights. A name that is no module's path is an activation."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class BlockPaths:
    query: str
    key: str
    value: str
    attention_out: str
    attention_norm: str
    expand: str
    contract: str
    mlp_norm: str
    is_pre_norm: bool = False  # each norm comes before its sub-layer, and not after the residual sum


@dataclass(frozen=True)
class Family:
    blocks: str  # under the base model
    block: BlockPaths
    head: tuple[str, ...]  # a classifier's steps, applied to position 0
    activation: str = "hidden_act"  # the config's field


_BERT_BLOCK = BlockPaths(
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)
_DISTILBERT_BLOCK = BlockPaths(
    "attention.q_lin",
    "attention.k_lin",
    "attention.v_lin",
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.lin2",
    "output_layer_norm",
)
_VIT_BLOCK = BlockPaths(
    "attention.q_proj",
    "attention.k_proj",
    "attention.v_proj",
    "attention.o_proj",
    "layernorm_before",
    "mlp.fc1",
    "mlp.fc2",
    "layernorm_after",
    is_pre_norm=True,
)
_ROBERTA = Family("encoder.layer", _BERT_BLOCK, ("classifier.dense", "tanh", "classifier.out_proj"))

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
}


def head_steps(module: Any) -> dict[int | None, tuple[str, ...]]:
    """The head's layers for each position that it reads. The key None means every position. Outputs are averaged."""
    if hasattr(module, "sentence_head"):
        return {}
    if type(module).__name__.endswith("ForTokenClassification"):
        return {None: ("classifier",)}
    if hasattr(module, "qa_outputs"):
        return {None: ("qa_outputs",)}
    if hasattr(module, "distillation_classifier"):
        return {0: ("deit.layernorm", "cls_classifier"), 1: ("deit.layernorm", "distillation_classifier")}
    return {0: FAMILIES[module.config.model_type].head}


def first_position(module: Any) -> int:
    """The position table's row for the first token. RoBERTa and its kin start after their pad id."""
    table = getattr(getattr(module.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else int(padding) + 1
