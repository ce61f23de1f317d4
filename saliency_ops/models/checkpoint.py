"""Load a trained model and its tokenizer or image processor, or refuse it with the cause."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers import AutoConfig

from saliency_ops.basics.errors import InputError
from saliency_ops.models.adapter import Adapter
from saliency_ops.models.embedders import add_sentence_head
from saliency_ops.models.families import first_position
from saliency_ops.models.functions import Function, load_function
from saliency_ops.models.kinds import BY_ADAPTER_TASK, SERVED, Kind, kind_of
from saliency_ops.models.loading import loading, needs_code
from saliency_ops.models.pickles import loadable
from saliency_ops.models.pooling import sentence_head
from saliency_ops.models.processor import load_processor
from saliency_ops.models.source import Source

NO_LIMIT = 10**9  # tokenizers with no maximum length claim about 1e30


@dataclass(frozen=True)
class Checkpoint:
    name: str
    module: Any  # float32, on the CPU, with any adapter merged; ours to change. Or else a Function
    processor: Any  # its tokenizer or image processor. A function has none
    source: Source | None  # None for a model that came loaded

    @property
    def kind(self) -> Kind:
        return kind_of_module(self.name, self.module)

    @property
    def has_unused_code(self) -> bool:
        """Whether it comes with Python code of its own that was not allowed, so that transformers' code ran instead."""
        is_allowed = self.source is None or self.source.runs_code or self.kind is Kind.FUNCTION
        return not is_allowed and self.kind.value in getattr(self.module.config, "auto_map", {})

    @property
    def token_limit(self) -> int:
        """The most tokens that the model has positions for, special ones included."""
        positions = getattr(self.module.config.get_text_config(), "max_position_embeddings", None) or 0
        return int(positions) - first_position(self.module) if positions > 0 else NO_LIMIT


def load_checkpoint(source: Source, processor: Any | None = None) -> Checkpoint:
    """Load a model with its own tokenizer or image processor, unless `processor` is given."""
    if source.function:
        return Checkpoint(source.name, load_function(source), None, source)
    with loading(source.name):
        if source.base is None:
            module = _load_whole(source)
        else:
            has_own_tokenizer = processor is not None or source.tokenizer is not None or source.has_tokenizer()
            with loadable(source) as folder:
                module = _load_adapter(Adapter(source, folder), source.base, has_own_tokenizer)
        if processor is None:
            processor = load_processor(source, module.config)
        if source.embeds:
            add_sentence_head(source, module, processor)
        return checked(Checkpoint(source.name, module.eval(), processor, source))


def kind_of_module(name: str, module: Any) -> Kind:
    if isinstance(module, Function):
        return Kind.FUNCTION
    return Kind.EMBEDDINGS if sentence_head(module) else _kind(name, module.config, [type(module).__name__])


def checked(checkpoint: Checkpoint) -> Checkpoint:
    name, tokenizer = checkpoint.name, checkpoint.processor
    if checkpoint.kind is Kind.IMAGES:
        return checkpoint
    if len(tokenizer) > (rows := checkpoint.module.get_input_embeddings().num_embeddings):
        raise InputError(f"The tokenizer of {name} has {len(tokenizer)} tokens, but the model embeds only {rows}.")
    return checkpoint


def _load_module(source: Source, config: Any, kind: Kind) -> tuple[Any, set[str]]:
    """The model, and the names of the weights that the checkpoint did not supply."""
    only_encodes = kind is Kind.EMBEDDINGS and "T5" in type(config).__name__
    with loadable(source) as folder:
        module, report = getattr(
            transformers, "AutoModelForTextEncoding" if only_encodes else kind.value
        ).from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            trust_remote_code=source.runs_code,
        )
    lacking = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    return module, {name for name in lacking if not (kind is Kind.EMBEDDINGS and name.startswith("pooler."))}


def _load_whole(source: Source) -> Any:
    config = AutoConfig.from_pretrained(source.folder, trust_remote_code=source.runs_code)
    kind = Kind.EMBEDDINGS if source.embeds else _kind(source.name, config, config.architectures or [])
    module, untrained = _load_module(source, config, kind)
    if untrained and getattr(config, "auto_map", None) and not source.runs_code:
        raise needs_code(source.name)
    _refuse_untrained(source.name, untrained)
    return module


def _load_adapter(adapter: Adapter, base: Source, has_own_tokenizer: bool) -> Any:
    source = adapter.source
    if (task := adapter.settings.get("task_type")) not in (*BY_ADAPTER_TASK, None) and not source.embeds:
        raise InputError(f"The adapter {source.name} was trained for {task}. {SERVED}")
    config = base_config = AutoConfig.from_pretrained(base.folder, trust_remote_code=source.runs_code)
    if source.files(["config.json"]):
        config = AutoConfig.from_pretrained(source.folder, trust_remote_code=source.runs_code)
    elif adapter.class_count:  # the base's class names are not those of the adapter's own head
        config.id2label = {index: f"LABEL_{index}" for index in range(adapter.class_count)}
        config.label2id = {name: index for index, name in config.id2label.items()}
    kind = Kind.EMBEDDINGS if source.embeds else _kind_of_adapter(adapter, config)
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
    return kind_of(name, config.model_type, architectures, getattr(config, "is_encoder_decoder", False))


def _kind_of_adapter(adapter: Adapter, config: Any) -> Kind:
    task = adapter.settings.get("task_type")
    kind = _kind(adapter.source.name, config, [] if task else config.architectures or [])
    if task and kind is Kind.TEXTS:
        return BY_ADAPTER_TASK[task]
    return Kind.TEXTS if kind.is_prompted and adapter.class_count else kind


def _refuse_untrained(name: str, weights: set[str]) -> None:
    if weights:
        raise InputError(
            f"{name} has no trained classification head: {', '.join(sorted(weights)[:4])} would be random, and so"
            " would its explanations. Give a fine-tuned checkpoint."
        )
