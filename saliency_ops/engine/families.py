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


@dataclass(frozen=True)
class Family:
    blocks: str  # under the base model
    block: BlockPaths
    activation: str  # the config's field
    head: tuple[str, str, str]  # dense, activation, projection: applied to position 0
    lm_head: tuple[str, str, str, str]  # of the masked-LM checkpoint: dense, activation, norm, projection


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

FAMILIES = {
    "bert": Family(
        blocks="encoder.layer",
        block=_BERT_BLOCK,
        activation="hidden_act",
        head=("bert.pooler.dense", "tanh", "classifier"),
        lm_head=(
            "cls.predictions.transform.dense",
            "cls.predictions.transform.transform_act_fn",
            "cls.predictions.transform.LayerNorm",
            "cls.predictions.decoder",
        ),
    ),
    "roberta": Family(
        blocks="encoder.layer",
        block=_BERT_BLOCK,
        activation="hidden_act",
        head=("classifier.dense", "tanh", "classifier.out_proj"),
        lm_head=("lm_head.dense", "gelu", "lm_head.layer_norm", "lm_head.decoder"),
    ),
    "distilbert": Family(
        blocks="transformer.layer",
        block=_DISTILBERT_BLOCK,
        activation="activation",
        head=("pre_classifier", "relu", "classifier"),
        lm_head=("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"),
    ),
}


def first_position(module: Any) -> int:
    """The position table's row for the first token. RoBERTa and its kin start after their pad id."""
    table = getattr(getattr(module.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else int(padding) + 1
