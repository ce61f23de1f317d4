"""Read what sentence-transformers and SetFit save beside a transformer, without importing either."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import normalizers
from torch import Tensor, nn

from saliency_ops.basics.errors import InputError
from saliency_ops.models.fitted_heads import AS_A_FUNCTION, linear, load_fitted_head
from saliency_ops.models.pooling import MODES, Normalize, SentenceHead
from saliency_ops.models.source import FITTED_HEAD, Source

_USUAL_ACTIVATION = "torch.nn.modules.activation.Tanh"


def add_sentence_head(source: Source, module: Any, tokenizer: Any) -> None:
    """Give the transformer the rest of its model, and set the tokenizer as that model sets it."""
    _set_tokenizer(source, tokenizer)
    entries = [(each["type"].rpartition(".")[2], each["path"]) for each in source.modules()]
    if [kind for kind, _ in entries[:2]] != ["Transformer", "Pooling"] or entries[0][1]:
        raise _unknown(source, " + ".join(kind for kind, _ in entries))
    pooling = source.read_json(f"{entries[1][1]}/config.json")
    head = SentenceHead(_modes(source, pooling), [step for each in entries[2:] for step in _steps(source, *each)])
    settings = _optional(source, "config_sentence_transformers.json")
    head.skips_prompt = not pooling.get("include_prompt", True)
    head.prompts = {name: text for name, text in (settings.get("prompts") or {}).items() if text}
    head.default_prompt = head.prompts.get(settings.get("default_prompt_name") or "", "")
    head.similarity = settings.get("similarity_fn_name") or "cosine"
    width = output_count(head, module)
    if (kept := settings.get("truncate_dim") or width) < width:
        head.steps.append(linear(torch.eye(width)[:kept]))
    if source.files([FITTED_HEAD]):
        _add_classifier(source, module, head)
    module.sentence_head = head


def output_count(head: SentenceHead, module: Any) -> int:
    widths = [step.out_features for step in head.steps if isinstance(step, nn.Linear)]
    return int(widths[-1] if widths else len(head.modes) * module.config.hidden_size)


def _add_classifier(source: Source, module: Any, head: SentenceHead) -> None:
    settings = _optional(source, "config_setfit.json")
    fitted = load_fitted_head(source, output_count(head, module))
    head.steps.extend([Normalize()] * bool(settings.get("normalize_embeddings")) + fitted.steps)
    head.is_classifier = True
    module.config.id2label = dict(enumerate(fitted.names(settings.get("labels") or [])))
    module.config.problem_type = f"{'multi' if fitted.is_multi_label else 'single'}_label_classification"


def _set_tokenizer(source: Source, tokenizer: Any) -> None:
    settings = _optional(source, "sentence_bert_config.json")
    if "message" in (settings.get("modality_config") or {}) or settings.get("processing_kwargs"):
        raise _unknown(source, "a preprocessing of its own")
    tokenizer.model_max_length = settings.get("max_seq_length") or tokenizer.model_max_length
    if settings.get("do_lower_case"):
        backend = tokenizer.backend_tokenizer
        backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [backend.normalizer])])


def _modes(source: Source, pooling: dict[str, Any]) -> list[str]:
    named = pooling.get("pooling_mode") or [mode for key, mode in MODES.items() if pooling.get(key)] or "mean"
    modes = [named] if isinstance(named, str) else named
    if unknown := set(modes) - set(MODES.values()):
        raise _unknown(source, f"the pooling {unknown.pop()}")
    return modes


def _steps(source: Source, kind: str, path: str) -> list[nn.Module]:
    if kind == "Dropout":
        return []
    settings = _optional(source, f"{path}/config.json")
    if settings.get("use_residual") or settings.get("module_input_name", "sentence_embedding") != "sentence_embedding":
        raise _unknown(source, f"a {kind} module that is not a plain step after the pooling")
    if kind == "Normalize":
        return [Normalize()]
    if kind == "LayerNorm":
        norm, weights = nn.LayerNorm(settings["dimension"]), _weights(source.folder / path)
        norm.load_state_dict({name.removeprefix("norm."): each for name, each in weights.items()})
        return [norm]
    package, _, activation = settings.get("activation_function", _USUAL_ACTIVATION).rpartition(".")
    if kind != "Dense" or not package.startswith("torch.nn"):
        raise _unknown(source, f"the activation {activation}" if kind == "Dense" else f"a {kind} module")
    weights = _weights(source.folder / path)
    return [linear(weights["linear.weight"], weights.get("linear.bias")), getattr(nn, activation)()]


def _weights(folder: Path) -> dict[str, Tensor]:
    if (safe := folder / "model.safetensors").exists():
        return load_file(safe)
    return dict(torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True))


def _optional(source: Source, name: str) -> dict[str, Any]:
    return source.read_json(name) if source.files([name]) else {}


def _unknown(source: Source, what: str) -> InputError:
    return InputError(f"{source.name} has {what}, which our engines do not reproduce. {AS_A_FUNCTION}")
