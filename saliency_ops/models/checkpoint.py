"""Load a trained model and its tokenizer or image processor, or refuse it with the cause."""

import os
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForImageClassification,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
)

from saliency_ops.basics.errors import InputError
from saliency_ops.models.adapter import Adapter
from saliency_ops.models.families import IMAGE_FAMILIES, first_position
from saliency_ops.models.loading import loading, needs_code
from saliency_ops.models.locating import locate, locate_tokenizer
from saliency_ops.models.pickles import loadable
from saliency_ops.models.processor import load_processor
from saliency_ops.models.source import Source

_OTHER_TASKS = (
    "ForTokenClassification",
    "ForMultipleChoice",
    "Detection",
    "Segmentation",
    "ForCTC",
    "AudioClassification",
)
_SERVED = "We explain classifiers of a text or a pair, extractive question answering, and ViT and DeiT classifiers."
_NO_LIMIT = 10**9  # tokenizers with no maximum length claim about 1e30


class Kind(Enum):
    """The kinds of model that can be explained, each with the transformers class that loads it."""

    TEXTS = AutoModelForSequenceClassification
    ANSWERS = AutoModelForQuestionAnswering
    IMAGES = AutoModelForImageClassification


@dataclass(frozen=True)
class Checkpoint:
    name: str
    module: Any  # float32, on the CPU, with any adapter merged; ours to change
    processor: Any  # its tokenizer or image processor
    source: Source | None  # None for a model that came loaded

    @property
    def kind(self) -> Kind:
        return _kind(self.name, self.module.config, [type(self.module).__name__])

    @property
    def has_unused_code(self) -> bool:
        """Whether it comes with Python code of its own that was not allowed, so that transformers' code ran instead."""
        is_allowed = self.source is None or self.source.runs_code
        return not is_allowed and self.kind.value.__name__ in getattr(self.module.config, "auto_map", {})

    @property
    def token_limit(self) -> int:
        """The most tokens that the model has positions for, special ones included."""
        positions = getattr(self.module.config, "max_position_embeddings", None) or 0
        return int(positions) - first_position(self.module) if positions > 0 else _NO_LIMIT


def load_checkpoint(source: Source, processor: Any | None = None) -> Checkpoint:
    """Load a model with its own tokenizer or image processor, unless `processor` is given."""
    with loading(source.name):
        if source.base is None:
            module = _load_whole(source)
        else:
            has_own_tokenizer = processor is not None or source.tokenizer is not None or source.has_tokenizer()
            with loadable(source) as folder:
                module = _load_adapter(Adapter(source, folder), source.base, has_own_tokenizer)
        if processor is None:
            processor = load_processor(source, module.config)
        return _checked(Checkpoint(source.name, module.eval(), processor, source))


def adopt_checkpoint(model: Any, tokenizer: Any | None) -> Checkpoint:
    """A checkpoint made from copies of the caller's objects, which stay as they are."""
    if not isinstance(model, torch.nn.Module) or not hasattr(model, "config"):
        raise InputError(f"The model must be a name, a folder or a transformers model, not {type(model).__name__}.")
    name = str(getattr(model.config, "name_or_path", ""))
    if tokenizer is None and not name:
        raise InputError("This model does not say where it came from: pass its tokenizer too, as tokenizer=.")
    with loading(name or "The model"):
        module: Any = deepcopy(model).to("cpu", torch.float32)
        if hasattr(module, "merge_and_unload"):
            module = module.merge_and_unload()
        architecture = type(module).__name__
        if not architecture.endswith(("Classification", "QuestionAnswering")) and not hasattr(module, "num_labels"):
            raise InputError(f"{architecture} is not a classifier. {_SERVED}")
        _kind(name or "The model", module.config, [architecture])
        if tokenizer is None or isinstance(tokenizer, str | os.PathLike):
            source = locate(name, needs_weights=False) if tokenizer is None else locate_tokenizer(os.fspath(tokenizer))
            tokenizer = load_processor(source, module.config)
        return _checked(Checkpoint(name or architecture, module.eval(), deepcopy(tokenizer), None))


def _load_module(source: Source, config: Any, kind: Kind) -> tuple[Any, set[str]]:
    """The model, and the names of the weights that the checkpoint did not supply."""
    with loadable(source) as folder:
        module, report = kind.value.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            trust_remote_code=source.runs_code,
        )
    return module, {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}


def _load_whole(source: Source) -> Any:
    config = AutoConfig.from_pretrained(source.folder, trust_remote_code=source.runs_code)
    module, untrained = _load_module(source, config, _kind(source.name, config, config.architectures or []))
    if untrained and getattr(config, "auto_map", None) and not source.runs_code:
        raise needs_code(source.name)
    _refuse_untrained(source.name, untrained)
    return module


def _load_adapter(adapter: Adapter, base: Source, has_own_tokenizer: bool) -> Any:
    source = adapter.source
    if (task := adapter.settings.get("task_type")) not in ("SEQ_CLS", "QUESTION_ANS", None):
        raise InputError(f"The adapter {source.name} was trained for {task}. {_SERVED}")
    config = base_config = AutoConfig.from_pretrained(base.folder, trust_remote_code=source.runs_code)
    if source.files(["config.json"]):
        config = AutoConfig.from_pretrained(source.folder, trust_remote_code=source.runs_code)
    elif adapter.class_count:  # the base's class names are not those of the adapter's own head
        config.id2label = {index: f"LABEL_{index}" for index in range(adapter.class_count)}
        config.label2id = {name: index for index, name in config.id2label.items()}
    architectures = [] if task else config.architectures or []
    kind = Kind.ANSWERS if task == "QUESTION_ANS" else _kind(source.name, config, architectures)
    if kind is Kind.IMAGES:
        module, untrained = _load_module(base, config, kind)
    else:
        module, untrained = _load_with_vocabulary(base, config, kind, base_config.get_text_config().vocab_size)
        base_size = module.get_input_embeddings().num_embeddings
        adapter.resize_embeddings(module)
        if module.get_input_embeddings().num_embeddings > base_size and not has_own_tokenizer:
            raise InputError(
                f"The adapter {source.name} embeds more tokens than its base, and has no tokenizer that names them."
                " Name the tokenizer that it was trained with by --tokenizer."
            )
    _refuse_untrained(source.name, untrained - adapter.weights.keys())
    return adapter.merged_into(module)


def _load_with_vocabulary(base: Source, config: Any, kind: Kind, size: int) -> tuple[Any, set[str]]:
    """Load the base with its own vocabulary size. An adapter's config may count added tokens, and pad with one."""
    settings = config.get_text_config()
    settings.vocab_size, pad_id = size, getattr(settings, "pad_token_id", None)
    settings.pad_token_id = pad_id if pad_id is not None and pad_id < size else None
    module, untrained = _load_module(base, config, kind)
    module.config.get_text_config().pad_token_id = pad_id
    return module, untrained


def _kind(name: str, config: Any, architectures: list[str]) -> Kind:
    is_image = config.model_type in IMAGE_FAMILIES
    for architecture in architectures:
        if architecture.endswith(_OTHER_TASKS) or ("ForImageClassification" in architecture and not is_image):
            raise InputError(f"{name} is a {architecture}. {_SERVED}")
        if architecture.endswith("ForQuestionAnswering"):
            return Kind.ANSWERS
    return Kind.IMAGES if is_image else Kind.TEXTS


def _refuse_untrained(name: str, weights: set[str]) -> None:
    if weights:
        raise InputError(
            f"{name} has no trained classification head: {', '.join(sorted(weights)[:4])} would be random, and so"
            " would its explanations. Give a fine-tuned checkpoint."
        )


def _checked(checkpoint: Checkpoint) -> Checkpoint:
    name, tokenizer = checkpoint.name, checkpoint.processor
    if checkpoint.kind is Kind.IMAGES:
        return checkpoint
    if not tokenizer.is_fast:
        raise InputError(f"The tokenizer of {name} gives no character offsets. Save it as a tokenizer.json.")
    if len(tokenizer) > (rows := checkpoint.module.get_input_embeddings().num_embeddings):
        raise InputError(f"The tokenizer of {name} has {len(tokenizer)} tokens, but the model embeds only {rows}.")
    return checkpoint
