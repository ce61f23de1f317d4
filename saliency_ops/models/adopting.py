"""Take a model that the caller has loaded: from transformers, PEFT, sentence-transformers or SetFit, or a function."""

import json
import os
import warnings
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from saliency_ops.basics.errors import InputError
from saliency_ops.models.checkpoint import Checkpoint, checked, kind_of_module, load_checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.functions import Function
from saliency_ops.models.kinds import SERVED, Kind
from saliency_ops.models.loading import loading
from saliency_ops.models.locating import locate, locate_tokenizer
from saliency_ops.models.processor import load_processor
from saliency_ops.models.source import FITTED_HEAD


def adopt_checkpoint(model: Any, tokenizer: Any | None) -> Checkpoint:
    """A checkpoint made from copies of the caller's objects, which stay as they are."""
    if is_embedder(model):
        with TemporaryDirectory() as folder:
            name = save_embedder(model, Path(folder))
            return replace(load_checkpoint(replace(locate(folder, allow_pickle=True), name=name)), source=None)
    if _is_pipeline(model):
        own = getattr(model, "tokenizer", None) or getattr(model, "image_processor", None)
        model, tokenizer = model.model, own if tokenizer is None else tokenizer
    if _is_transformer(model):
        return _adopt_transformer(model, tokenizer)
    if not (callable(model) or hasattr(model, "predict_proba")):
        raise InputError(
            "The model must be a name, a folder, a transformers model or pipeline, or a function from texts to"
            f" probabilities, not {type(model).__name__}."
        )
    name = getattr(model, "__qualname__", type(model).__name__)
    return Checkpoint(name, Function(name, model), None, None)


def with_pipeline_choices(model: Any, chosen: Choices) -> Choices:
    """What a pipeline was made with counts wherever the caller chose nothing."""
    if not _is_pipeline(model):
        return chosen
    own = {**getattr(model, "_preprocess_params", {}), **getattr(model, "_postprocess_params", {})}
    if (strategy := getattr(own.get("aggregation_strategy"), "value", "first")) not in ("first", "none"):
        warnings.warn(f"Entities are grouped by the strategy first, not by the pipeline's {strategy}.", stacklevel=3)
    activation = str(getattr(own.get("function_to_apply"), "value", ""))
    is_multi_label = own.get("multi_label") or (activation == "sigmoid" and model.model.config.num_labels > 1)
    return replace(
        chosen,
        max_length=chosen.max_length or own.get("max_length"),
        head="multi-label" if chosen.head == "auto" and is_multi_label else chosen.head,
        classes=chosen.classes or tuple(own.get("candidate_labels", ())),
        prompt=chosen.prompt or own.get("hypothesis_template"),
    )


def is_embedder(model: Any) -> bool:
    """Whether it is a SentenceTransformer or a SetFitModel."""
    return hasattr(getattr(model, "model_body", model), "similarity_fn_name")


def save_embedder(model: Any, folder: Path) -> str:
    """Returns a name for it. SetFit's own way of saving also writes a model card, and asks the Hub about it."""
    body = getattr(model, "model_body", model)
    name = str(body.tokenizer.name_or_path or type(model).__name__)
    with loading(name):
        body.save(str(folder), create_model_card=False)
        if body is not model:
            import joblib

            head = deepcopy(model.model_head)
            joblib.dump(head.to("cpu") if isinstance(head, torch.nn.Module) else head, folder / FITTED_HEAD)
            settings = {"labels": model.labels, "normalize_embeddings": model.normalize_embeddings}
            (folder / "config_setfit.json").write_text(json.dumps(settings, default=str))
    return name


def _is_transformer(model: Any) -> bool:
    return isinstance(model, torch.nn.Module) and hasattr(model, "config") and hasattr(model, "save_pretrained")


def _is_pipeline(model: Any) -> bool:
    """By its class, since a function that only holds a model may do more than that model does."""
    makers = {each.__module__.partition(".")[0] + "." + each.__name__ for each in type(model).__mro__}
    return bool(makers & {"transformers.Pipeline", "sentence_transformers.CrossEncoder"})


def _adopt_transformer(model: Any, tokenizer: Any | None) -> Checkpoint:
    name = str(getattr(model.config, "name_or_path", ""))
    if tokenizer is None and not name:
        raise InputError("This model does not say where it came from: pass its tokenizer too, as tokenizer=.")
    with loading(name or "The model"):
        module: Any = deepcopy(model).to("cpu", torch.float32)
        if hasattr(module, "merge_and_unload"):
            module = module.merge_and_unload()
        architecture, kind = type(module).__name__, kind_of_module(name or "The model", module)
        has_head = architecture.endswith("Classification") or hasattr(module, "num_labels")
        if kind in (Kind.TEXTS, Kind.IMAGES) and not has_head:
            raise InputError(f"{architecture} is not a classifier. {SERVED}")
        if tokenizer is None or isinstance(tokenizer, str | os.PathLike):
            source = locate(name, needs_weights=False) if tokenizer is None else locate_tokenizer(os.fspath(tokenizer))
            tokenizer = load_processor(source, module.config)
        return checked(Checkpoint(name or architecture, module.eval(), deepcopy(tokenizer), None))
