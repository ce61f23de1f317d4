"""A SetFit model's pickled head, from scikit-learn or torch, as layers that gradients can pass through."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from saliency_ops.basics.errors import InputError
from saliency_ops.models.source import FITTED_HEAD, Source

AS_A_FUNCTION = "Explain it as a function from texts to probabilities, with --model MODULE:FUNCTION."
_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "logistic": nn.Sigmoid, "identity": nn.Identity}
_TRIAL_ROWS, _TOLERANCE = 16, 1e-4


@dataclass
class FittedHead:
    steps: list[nn.Module]
    is_multi_label: bool
    classes: list[Any] = field(default_factory=list)  # the values that it was fitted on, if it kept them

    def names(self, labels: Sequence[str]) -> list[str]:
        """As in SetFit, a class that is a number is an index into the labels."""
        count = [step.out_features for step in self.steps if isinstance(step, nn.Linear)][-1]
        classes = self.classes or list(range(count))
        are_indexes = all(not isinstance(each, str) and each in range(len(labels)) for each in classes)
        return [str(labels[int(each)] if are_indexes else each) for each in classes]

    def probabilities(self, rows: Tensor) -> Tensor:
        logits: Tensor = nn.Sequential(*self.steps)(rows)
        return logits.sigmoid() if self.is_multi_label else logits.softmax(-1)


def load_fitted_head(source: Source, width: int) -> FittedHead:
    if not source.allows_pickle:
        raise InputError(
            f"The head of {source.name} is a pickle, {FITTED_HEAD}, which can run code as it loads. If you trust it,"
            " pass --allow-pickle."
        )
    try:
        import joblib

        head = joblib.load(source.folder / FITTED_HEAD)
    except ModuleNotFoundError as error:
        package = error.name if error.name not in ("joblib", "sklearn") else "'saliency-ops[setfit]'"
        raise InputError(f"The head of {source.name} needs {error.name}. Run: pip install {package}") from error
    fitted = _converted(head)
    if fitted is None or not _reproduces(fitted, head, width):
        raise InputError(
            f"The head of {source.name} is a {type(head).__name__}, and not a linear model or a small network whose"
            f" probabilities we can reproduce. {AS_A_FUNCTION}"
        )
    return fitted


def linear(weight: Any, bias: Any = None) -> nn.Linear:
    weight = torch.as_tensor(weight).detach().float()
    bias = torch.zeros(len(weight)) if bias is None else torch.as_tensor(bias).detach().float().expand(len(weight))
    layer = nn.Linear(weight.shape[1], len(weight), device="meta")  # so that it draws no random numbers
    layer.load_state_dict({"weight": weight.contiguous(), "bias": bias.contiguous()}, assign=True)
    return layer


def _converted(head: Any) -> FittedHead | None:
    if isinstance(head, nn.Module):
        return _of_torch(head) if hasattr(head, "linear") and hasattr(head, "temperature") else None
    if (parts := getattr(head, "estimators_", None)) is not None:  # one for each label
        if not all(np.shape(getattr(each, "coef_", ())) == (1, head.n_features_in_) for each in parts):
            return None
        weights, biases = (np.concatenate([getattr(each, name) for each in parts]) for name in ("coef_", "intercept_"))
        return FittedHead([linear(weights, biases)], is_multi_label=True)
    if hasattr(head, "coefs_"):
        layers, activation = list(zip(head.coefs_, head.intercepts_, strict=True)), _ACTIVATIONS[head.activation]
        steps = [step for weight, bias in layers for step in (linear(weight.T, bias), activation())][:-1]
        if head.out_activation_ == "logistic" and head.n_outputs_ > 1:
            return FittedHead(steps, is_multi_label=True)
    elif hasattr(head, "coef_"):
        steps = [linear(head.coef_, head.intercept_)]
    else:
        return None
    has_one_output = len(head.classes_) == 2  # the log-odds of the second class
    return FittedHead(steps + [linear([[-0.5], [0.5]])] * has_one_output, False, head.classes_.tolist())


def _of_torch(head: Any) -> FittedHead:
    layer, scale = head.to("cpu").linear, head.temperature + head.eps
    bias = None if layer.bias is None else layer.bias / scale
    return FittedHead([linear(layer.weight / scale, bias)], is_multi_label=head.multitarget)


@torch.no_grad()
def _reproduces(fitted: FittedHead, head: Any, width: int) -> bool:
    if not hasattr(head, "predict_proba"):
        return False
    rows = nn.functional.normalize(torch.randn(_TRIAL_ROWS, width, generator=torch.Generator().manual_seed(0)))
    theirs = head.predict_proba(rows if isinstance(head, nn.Module) else rows.numpy())
    theirs = np.stack(theirs, 1)[..., -1] if isinstance(theirs, list) else np.asarray(theirs)  # a list has each label's
    ours = fitted.probabilities(rows).numpy()
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=_TOLERANCE)
