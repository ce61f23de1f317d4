"""From a model's name to its `Source`: its own files, an adapter's base, and the tokenizer that belongs to it."""

import re
from dataclasses import replace
from pathlib import Path

from saliency_ops.basics.buckets import is_url
from saliency_ops.basics.errors import InputError
from saliency_ops.models.functions import locate_function, names_function
from saliency_ops.models.source import IMAGE_PROCESSOR, Source, find_folder, is_path

_TRAINER_CHECKPOINT = re.compile(r"checkpoint-[^/]+")


def locate(
    name: str,
    allow_pickle: bool = False,
    needs_weights: bool = True,
    runs_code: bool = False,
    tokenizer: str | None = None,
) -> Source:
    """The files of a model, of its base if it is an adapter, and of its tokenizer. Downloads what is missing."""
    if names_function(name):
        if tokenizer is not None:
            raise InputError(f"{name} is a function, which is given whole texts. Leave out --tokenizer.")
        return locate_function(name)
    if name.endswith(".py") and Path(name).is_file():
        raise InputError(f"Name the function in that file too, as in --model {name}:predict.")
    source = locate_weights(name, allow_pickle, needs_weights, runs_code)
    if needs_weights and _embeds(source):
        source = replace(source, embeds=True).here()
    if tokenizer is None:
        return replace(source, tokenizer=_tokenizer_above(source))
    try:
        return replace(source, tokenizer=locate_tokenizer(tokenizer, runs_code))
    except InputError as error:
        raise InputError(f"--tokenizer cannot be used. {error}") from error


def locate_weights(
    name: str, allow_pickle: bool = False, needs_weights: bool = True, runs_code: bool = False
) -> Source:
    """Like `locate`, for a checkpoint whose tokenizer is not needed."""
    folder = find_folder(name, needs_weights, runs_code)
    source = Source(name, folder, runs_code=runs_code, allows_pickle=allow_pickle)
    if not source.files(["config.json", "adapter_config.json"]) and (needs_weights or not source.has_tokenizer()):
        raise InputError(f"{name} is not a transformers model: it has no config.json or adapter_config.json.")
    if needs_weights and not source.weight_files():
        raise InputError(f"{name} has no weights: neither safetensors files nor a pytorch_model.bin.")
    if source.files(["adapter_config.json"]):
        return replace(source, base=_locate_base(source, needs_weights))
    return source


def locate_tokenizer(name: str, runs_code: bool = False) -> Source:
    """The files of a tokenizer or an image processor, with or without a model beside them."""
    source = Source(name, find_folder(name, False, runs_code), runs_code=runs_code)
    if source.has_processor():
        return source
    raise InputError(f"{name} has no tokenizer files.")


def _embeds(source: Source) -> bool:
    """A classifier that was fine-tuned from an embedding model may have been saved into that model's folder."""
    if not any(each.get("type", "").endswith(".Pooling") for each in source.modules()):
        return False
    architectures = source.read_json("config.json").get("architectures") if source.files(["config.json"]) else None
    return not any(each.endswith(("Classification", "QuestionAnswering")) for each in architectures or [])


def _locate_base(adapter: Source, needs_weights: bool) -> Source:
    settings = adapter.read_json("adapter_config.json")
    name = settings.get("base_model_name_or_path")
    if not name or Path(name).resolve() == adapter.folder:
        raise InputError(
            f"The adapter {adapter.name} names no base model: set base_model_name_or_path in adapter_config.json."
        )
    if settings.get("revision") and not (is_url(name) or is_path(name) or Path(name).is_dir()):
        name = f"{name}@{settings['revision']}"
    try:
        return locate_weights(name, adapter.allows_pickle, needs_weights, adapter.runs_code)
    except InputError as error:
        raise InputError(f"The base of the adapter {adapter.name} cannot be used. {error}") from error


def _tokenizer_above(source: Source) -> Source | None:
    """A Trainer saves to OUTPUT/checkpoint-STEP, and training scripts often save the tokenizer to OUTPUT alone."""
    if source.has_processor():
        return None
    place = source.name.rstrip("/") if is_url(source.name) else source.folder.as_posix()
    parent, _, own_name = place.rpartition("/")
    if _TRAINER_CHECKPOINT.fullmatch(own_name):
        try:
            above = locate_tokenizer(parent, source.runs_code)
        except InputError:
            pass
        else:
            # An adapter is the same model with or without a copy of its base's tokenizer above it.
            return None if source.base and _read_alike(above, source.base) else above
    return source.base and _tokenizer_above(source.base)


def _read_alike(one: Source, other: Source) -> bool:
    if one.has_tokenizer() and other.has_tokenizer():
        from saliency_ops.models.processor import load_tokenizer  # it imports torch, which finding files does not need

        return bool(load_tokenizer(one).get_vocab() == load_tokenizer(other).get_vocab())
    if one.files([IMAGE_PROCESSOR]) and other.files([IMAGE_PROCESSOR]):
        return one.read_json(IMAGE_PROCESSOR) == other.read_json(IMAGE_PROCESSOR)
    return False
