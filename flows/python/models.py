"""A loaded model or tokenizer becomes a private folder for as long as its audit runs, from which workers load it."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import torch
from huggingface_hub import metadata_save
from PIL import Image

from saliency_ops.basics.buckets import is_url
from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.engine.decoder import likely_bases
from saliency_ops.flows.python.options import LOADED, HeldSettings, is_name
from saliency_ops.models.adopting import adopt_checkpoint, is_embedder, save_embedder, with_pipeline_choices
from saliency_ops.models.checkpoint import Checkpoint, load_checkpoint
from saliency_ops.models.kinds import Kind
from saliency_ops.models.loading import loading
from saliency_ops.models.locating import locate
from saliency_ops.models.source import PICKLED_FUNCTION, Source
from saliency_ops.tasks.runtime.held import held_folder
from saliency_ops.tasks.store import Store

_TOLERANCE = 1e-3  # of a logit: two kernels of attention differ by far less


@contextmanager
def held_model(model: Any, tokenizer: Any, settings: HeldSettings) -> Iterator[HeldSettings]:
    with held_folder(_seen_by_all_nodes(settings)) as folder:
        if model is None or is_name(model):
            changes = {"tokenizer": _save_processor(tokenizer, folder), "tokenizer_copy": str(folder)}
        else:
            changes = _saved(model, tokenizer, settings, folder) | {"weights_copy": str(folder)}
        yield settings.model_copy(update=changes)


def _saved(model: Any, tokenizer: Any, settings: HeldSettings, folder: Path) -> dict[str, Any]:
    """Returns the settings that change."""
    if is_embedder(model):
        name = save_embedder(model, folder)
        return {"model": _named(name, locate(str(folder)))}
    checkpoint = adopt_checkpoint(model, settings.tokenizer if tokenizer is None else tokenizer)
    if checkpoint.kind is Kind.FUNCTION:
        try:
            (folder / PICKLED_FUNCTION).write_bytes(cloudpickle.dumps(model))
        except Exception as error:  # the user's objects pickle themselves
            raise InputError(
                f"{checkpoint.name} cannot be sent to the workers ({first_line(error)}). Put it in a module, and pass"
                ' model="MODULE:FUNCTION".'
            ) from error
        return {"model": _named(checkpoint.name, Source(checkpoint.name, folder, function=PICKLED_FUNCTION))}
    chosen = with_pipeline_choices(model, settings.choices())
    changes = {"max_length": chosen.max_length, "head": chosen.head, "class_": chosen.classes, "prompt": chosen.prompt}
    changes |= {"tokenizer": _save_processor(checkpoint.processor, folder), "tokenizer_copy": str(folder)}
    return changes | {"model": _save(checkpoint, folder, settings.allow_remote_code)}


def _named(name: str, source: Source) -> str:
    """Its name in the store. It has a hash, since a model that is being trained keeps the name of its base."""
    return f"{name} (loaded {source.fingerprint()[:8]})"


def _seen_by_all_nodes(settings: HeldSettings) -> str | None:
    """On a cluster, the store's folder is the one place that every node must have mounted."""
    if not settings.address or is_url(settings.store):
        return None
    (store := Store.at(settings.store)).check_writable()
    Path(str(store)).mkdir(parents=True, exist_ok=True)
    return str(store)


def _save(checkpoint: Checkpoint, folder: Path, runs_code: bool) -> str:
    """Returns its name in the store."""
    with loading(checkpoint.name):
        bases = list(likely_bases(checkpoint))
        checkpoint.module.save_pretrained(folder)
        metadata_save(folder / "README.md", {"base_model": bases})  # where the decoded explainers look
    source = locate(str(folder), runs_code=runs_code)
    _check_alike(checkpoint, load_checkpoint(replace(source, name=checkpoint.name)))
    return _named(checkpoint.name, source)


def _save_processor(processor: Any, folder: Path) -> str:
    """Returns its name in the store."""
    if not hasattr(processor, "save_pretrained"):
        raise InputError(f"The tokenizer must be a name, a folder or a loaded one, not {type(processor).__name__}.")
    processor = deepcopy(processor)
    if backend := getattr(processor, "backend_tokenizer", None):
        # It remembers how it was last called, and that would make another model of the same one.
        backend.no_truncation()
        backend.no_padding()
    with loading("The tokenizer"):
        processor.save_pretrained(folder)
    return str(getattr(processor, "name_or_path", "") or LOADED)


def _check_alike(own: Checkpoint, copy: Checkpoint) -> None:
    """Only weights and a config are saved. Without this, a subclass or a hook would be dropped in silence."""
    probe = Image.radial_gradient("L").convert("RGB") if own.kind is Kind.IMAGES else "Is this a good test? Fine."
    with loading(own.name), torch.no_grad():
        ours, theirs = (_first_output(each, probe) for each in (own, copy))
    if ours.shape != theirs.shape or not torch.allclose(ours, theirs, _TOLERANCE, _TOLERANCE, equal_nan=True):
        raise InputError(
            f"This {type(own.module).__name__} predicts otherwise once it is saved and loaded again by a worker."
            " Take off its hooks, or use a class of transformers itself. `Explainer` runs a model as it is."
        )


def _first_output(checkpoint: Checkpoint, probe: Any) -> torch.Tensor:
    arguments = checkpoint.processor(probe, return_tensors="pt")
    if checkpoint.kind is Kind.ENCODER_DECODER:
        arguments["decoder_input_ids"] = arguments["input_ids"]
    output: torch.Tensor = checkpoint.module(**arguments)[0]
    return output
