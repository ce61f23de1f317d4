"""The same jobs, done with transformers and Captum as their own documentation does them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from captum import attr
from torch import Tensor

from benchmarks.speed.workloads import Subject

Batches = Sequence[Sequence[str]]


def _logits(subject: Subject, ids: Tensor, mask: Tensor) -> Tensor:
    return subject.module(input_ids=ids, attention_mask=mask).logits


def _read(subject: Subject, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
    batch = subject.encode(texts)
    return batch["input_ids"], batch["attention_mask"]


def _predicted(subject: Subject, ids: Tensor, mask: Tensor) -> Tensor:
    with torch.no_grad():
        return _logits(subject, ids, mask).argmax(-1)


def _rows(scores: Tensor, mask: Tensor) -> list[np.ndarray]:
    rows = zip(scores.detach().float().cpu().numpy(), mask.sum(-1).tolist(), strict=True)
    return [row[:length] for row, length in rows]


def predict(subject: Subject, batches: Batches) -> list[int]:
    return [each for texts in batches for each in _predicted(subject, *_read(subject, texts)).tolist()]


def gradcam(subject: Subject, batches: Batches, in_one_pass: bool = False) -> list[np.ndarray]:
    """Captum wants the class beforehand, unless the forward function picks the largest logit itself."""
    logits, layer, scores = partial(_logits, subject), subject.module.base_model.embeddings, []
    method = attr.LayerGradientXActivation((lambda *given: logits(*given).amax(-1)) if in_one_pass else logits, layer)
    with layer.register_forward_hook(lambda _, __, states: states.requires_grad_()):  # for frozen weights
        for texts in batches:
            ids, mask = _read(subject, texts)
            target = None if in_one_pass else _predicted(subject, ids, mask)
            products = method.attribute(ids, target=target, additional_forward_args=(mask,))
            scores += _rows(products.sum(-1).relu(), mask)
    return scores


def sampled(subject: Subject, batches: Batches, name: str, samples: int, rows_at_once: int) -> list[np.ndarray]:
    """As in ours, a removed token becomes padding that is still attended to."""
    logits, scores = partial(_logits, subject), []
    for texts in batches:
        ids, mask = _read(subject, texts)
        is_special = torch.isin(ids, ids.new_tensor(subject.tokenizer.all_special_ids))
        given: dict[str, Any] = {
            "baselines": ids.masked_fill(~is_special, subject.tokenizer.pad_token_id),
            "target": _predicted(subject, ids, mask),
            "additional_forward_args": (mask,),
        }
        at_once = max(1, rows_at_once // len(texts))
        if name == "integrated-gradients":
            method = attr.LayerIntegratedGradients(logits, subject.module.base_model.embeddings)
            found = method.attribute(ids, n_steps=samples, internal_batch_size=at_once * len(texts), **given).sum(-1)
        elif name == "occlusion":
            found = attr.Occlusion(logits).attribute(ids, (3,), perturbations_per_eval=at_once, **given)
        else:
            method = attr.ShapleyValueSampling(logits)
            found = method.attribute(ids, n_samples=samples, perturbations_per_eval=at_once, **given)
        scores += _rows(found, mask)
    return scores
