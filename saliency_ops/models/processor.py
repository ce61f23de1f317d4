"""Load a model's tokenizer or image processor, from wherever its source keeps it."""

from typing import Any

from transformers import AutoTokenizer
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from saliency_ops.basics.errors import InputError
from saliency_ops.models.families import IMAGE_FAMILIES
from saliency_ops.models.loading import loading
from saliency_ops.models.source import Source


def load_processor(source: Source, config: Any) -> Any:
    if config.model_type not in IMAGE_FAMILIES:
        if not any(holder.has_tokenizer() for holder in _holders(source)):
            raise InputError(f"{source.name} has no tokenizer files. Name the one it was trained with by --tokenizer.")
        return load_tokenizer(source, config)
    for holder in _holders(source):
        if holder.files(["preprocessor_config.json"]):
            # Always Pillow's resizing, so that predictions do not depend on whether torchvision is installed.
            return AutoImageProcessor.from_pretrained(holder.folder, backend="pil", trust_remote_code=source.runs_code)
    raise InputError(f"{source.name} has no preprocessor_config.json. Add it with processor.save_pretrained(folder).")


def load_tokenizer(source: Source, config: Any = None) -> Any:
    """The model's `config` tells the kind of a tokenizer that is only a vocabulary file."""
    holder = next((each for each in _holders(source) if each.has_tokenizer()), None)
    if holder is None:  # transformers would make one with an empty vocabulary
        raise InputError(f"{source.name} has no tokenizer files. Name the folder or repository that holds them.")
    tells_its_kind = holder.files(["tokenizer_config.json", "config.json"])
    with loading(source.tokenizer.name if source.tokenizer else source.name):
        return AutoTokenizer.from_pretrained(
            holder.folder, config=None if tells_its_kind else config, trust_remote_code=source.runs_code
        )


def _holders(source: Source) -> list[Source]:
    """The places to look, in order."""
    if source.tokenizer:
        return [source.tokenizer]
    return [source, source.base] if source.base else [source]
