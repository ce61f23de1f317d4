"""Heads with one row of outputs: a softmax over classes, a threshold on each logit, or a regression."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from saliency_ops.basics.arrays import Floats, softmax
from saliency_ops.basics.errors import InputError, choices
from saliency_ops.models.choices import RUNNER_UP
from saliency_ops.problems.base import BEFORE_FOIL, Example, Gold, Head, Objective, Prediction, Target
from saliency_ops.problems.contrasts import Contrast, contrast_scalars, contrasts_among


class Classes(Head):
    """A head whose targets are a fixed list of classes.

    The windows of a long text are merged by log-mean-exp, so that strong evidence in one window can decide.
    """

    def __init__(self, targets: Sequence[Target]) -> None:
        self.targets = {target.name: target for target in targets}
        self.classes = tuple(self.targets)

    def target(self, name: str, example: Example | None = None, outputs: Floats | None = None) -> Target:
        if name not in self.targets:
            raise InputError(f"The model has no class {name!r}. {choices(name, self.classes)}")
        return self.targets[name]

    def stored_target(self, key: str) -> Target:
        name, _, foil = key.partition(BEFORE_FOIL)
        return self._against(self.target(name), self.target(foil)) if foil else self.target(name)

    def contrasted(self, target: Target, outputs: Floats) -> Target:
        """The foil itself is explained against the runner-up."""
        if self.foil is None:
            return target
        if self.foil != RUNNER_UP and self.foil != target.name:
            return self._against(target, self.targets[self.foil])
        return self._against(target, self._runner_up(target, outputs))

    def _runner_up(self, target: Target, outputs: Floats) -> Target:
        others = (each for each in self.targets.values() if each.name != target.name)
        return max(others, key=lambda each: each.sign * outputs[each.index])

    def _against(self, target: Target, foil: Target) -> Target:
        return Contrast(target.name, target.index, foil=foil.name, foil_index=foil.index[0])

    def holds(self, example: Example, outputs: Floats, target: Target) -> bool:
        return target.is_ahead(outputs) if isinstance(target, Contrast) else super().holds(example, outputs, target)

    def _logits(self, outputs: Tensor, targets: Sequence[Target]) -> Tensor:
        indices = torch.tensor([target.index for target in targets], device=outputs.device)
        return outputs.gather(1, indices)[:, 0] * outputs.new_tensor([target.sign for target in targets])

    def merge(self, example: Example, by_window: Sequence[Floats]) -> Floats:
        return np.asarray(np.logaddexp.reduce(by_window) - math.log(len(by_window)), np.float32)

    def shares(self, example: Example, by_window: Sequence[Floats], target: Target) -> list[tuple[float, Target]]:
        if isinstance(target, Contrast):
            return target.shares(by_window)
        return [(share, target) for share in softmax(np.array([each[target.index] for each in by_window])).tolist()]


class SingleLabel(Classes):
    kind = "single-label"

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__([Target(name, (index,)) for index, name in enumerate(names)])

    def predict(self, example: Example, outputs: Floats) -> Target:
        return self.targets[self.classes[outputs.argmax()]]

    def describe(self, example: Example, outputs: Floats) -> Prediction:
        name, probabilities = self.predict(example, outputs).name, softmax(outputs).tolist()
        return Prediction(name, [name], max(probabilities), probabilities)

    def strength(self, outputs: Floats, target: Target) -> float:
        return target.probability(outputs) if isinstance(target, Contrast) else float(softmax(outputs)[target.index])

    def verdict(self, example: Example, outputs: Floats, target: Target, whole: Floats) -> str:
        if isinstance(target, Contrast):
            return target.name if target.is_ahead(outputs) else self.classes[target.foil_index]
        return super().verdict(example, outputs, target, whole)

    def scalars(self, outputs: Tensor, targets: Sequence[Target], objective: Objective) -> Tensor:
        if contrasts := contrasts_among(targets):
            return contrast_scalars(outputs, contrasts, objective)
        if objective is Objective.MARGIN:
            outputs = outputs - outputs.mean(-1, keepdim=True)
        elif objective is Objective.LOSS:
            outputs = -outputs.log_softmax(-1)
        elif objective is Objective.ODDS:
            own = torch.tensor([target.index for target in targets], device=outputs.device)
            outputs = outputs - outputs.scatter(1, own, -torch.inf).logsumexp(1, keepdim=True)
        return self._logits(outputs, targets)


class Thresholded(Classes):
    """Each output is compared with a threshold of its own, which is named after the class that lies above it."""

    def __init__(self, targets: Sequence[Target], thresholds: Sequence[float]) -> None:
        super().__init__(targets)
        self._upper = [target.name for target in targets if target.sign > 0]
        self.thresholds = dict(zip(self._upper, thresholds, strict=True))

    def _leads(self, outputs: Floats) -> list[float]:
        """How far each class is past its threshold."""
        return [self.strength(outputs, each) - self._threshold(each) for each in self.targets.values()]

    def _threshold(self, target: Target) -> float:
        threshold = self.thresholds[self._upper[target.index[0]]]
        return threshold if target.sign > 0 else (1 if self.has_probabilities else 0) - threshold

    def predict(self, example: Example, outputs: Floats) -> Target:
        _, _, name = max(zip(self._leads(outputs), range(len(self.classes)), self.classes, strict=True))
        return self.targets[name]

    def strength(self, outputs: Floats, target: Target) -> float:
        if isinstance(target, Contrast):
            return target.probability(outputs)
        return math.exp(-np.logaddexp(0, -target.sign * float(outputs[target.index])))

    def scalars(self, outputs: Tensor, targets: Sequence[Target], objective: Objective) -> Tensor:
        if contrasts := contrasts_among(targets):
            return contrast_scalars(outputs, contrasts, objective)
        logits = self._logits(outputs, targets)
        return -functional.logsigmoid(logits) if objective is Objective.LOSS else logits

    def _class_logits(self, outputs: Floats) -> list[float]:
        return [each.sign * float(outputs[each.index]) for each in self.targets.values()]


class OneLogit(Thresholded):
    """Two classes: the logit is the second's, and its negation the first's."""

    kind = "one-logit"

    def __init__(self, names: Sequence[str], thresholds: Sequence[float]) -> None:
        absent, present = ("negative", "positive") if names[0] == "LABEL_0" else (f"not {names[0]}", names[0])
        super().__init__([Target(absent, (0,), -1), Target(present, (0,))], thresholds)

    def _against(self, target: Target, foil: Target) -> Target:
        """The one logit is the lead over the other class already."""
        return replace(target, foil=foil.name)

    def describe(self, example: Example, outputs: Floats) -> Prediction:
        best, every = self.predict(example, outputs), [self.strength(outputs, each) for each in self.targets.values()]
        return Prediction(best.name, [best.name], self.strength(outputs, best), every, self._class_logits(outputs))


class MultiLabel(Thresholded):
    kind = "multi-label"
    always_predicts = False

    def __init__(self, names: Sequence[str], thresholds: Sequence[float]) -> None:
        super().__init__([Target(name, (index,)) for index, name in enumerate(names)], thresholds)

    def predictions(self, example: Example, outputs: Floats) -> list[Target]:
        return [each for each, lead in zip(self.targets.values(), self._leads(outputs), strict=True) if lead >= 0]

    def describe(self, example: Example, outputs: Floats) -> Prediction:
        names = [each.name for each in self.predictions(example, outputs)]
        every = [self.strength(outputs, each) for each in self.targets.values()]
        return Prediction(", ".join(names), names, self.strength(outputs, self.predict(example, outputs)), every)

    def verdict(self, example: Example, outputs: Floats, target: Target, whole: Floats) -> str:
        if isinstance(target, Contrast):
            return target.name if target.is_ahead(outputs) else f"not {target.name}"
        return target.name if self.strength(outputs, target) >= self._threshold(target) else f"not {target.name}"

    def _runner_up(self, target: Target, outputs: Floats) -> Target:
        """The likeliest class that is not predicted, if there is one."""
        leads = zip(self.targets.values(), self._leads(outputs), strict=True)
        absent = [each for each, lead in leads if lead < 0 and each.name != target.name]
        return max(absent, key=lambda each: outputs[each.index]) if absent else super()._runner_up(target, outputs)

    def truth(self, gold: Gold, target: Target, verdict: str) -> str | None:
        return target.name if target.name in gold.names else f"not {target.name}"


class Regression(Thresholded):
    """Each output has two classes, low and high, on either side of its threshold. Windows are averaged."""

    kind = "regression"
    has_probabilities = False

    def __init__(self, names: Sequence[str], thresholds: Sequence[float]) -> None:
        suffixes = [f" {name}" for name in names] if len(names) > 1 else [""]
        self._sides = [
            (Target(f"low{suffix}", (index,), -1), Target(f"high{suffix}", (index,)))
            for index, suffix in enumerate(suffixes)
        ]
        super().__init__([side for pair in self._sides for side in pair], thresholds)

    def predictions(self, example: Example, outputs: Floats) -> list[Target]:
        is_high = (outputs >= np.array(list(self.thresholds.values()))).tolist()
        return [high if is_above else low for (low, high), is_above in zip(self._sides, is_high, strict=True)]

    def describe(self, example: Example, outputs: Floats) -> Prediction:
        names = [each.name for each in self.predictions(example, outputs)]
        value = float(outputs[0]) if len(outputs) == 1 else None
        return Prediction(", ".join(names), names, None, None, self._class_logits(outputs), value)

    def strength(self, outputs: Floats, target: Target) -> float:
        return target.sign * float(outputs[target.index])

    def scalars(self, outputs: Tensor, targets: Sequence[Target], objective: Objective) -> Tensor:
        return self._logits(outputs, targets) * (-1 if objective is Objective.LOSS else 1)

    def verdict(self, example: Example, outputs: Floats, target: Target, whole: Floats) -> str:
        """A variant counts as flipped once its value has moved halfway from the whole input's to the threshold."""
        (index,) = target.index
        halfway = (float(whole[index]) + self.thresholds[self._upper[index]]) / 2
        low, high = self._sides[index]
        return high.name if float(outputs[index]) >= halfway else low.name

    def truth(self, gold: Gold, target: Target, verdict: str) -> str | None:
        return None

    def judge(self, gold: Gold, prediction: Prediction) -> tuple[str, bool | None]:
        return str(gold), None

    def gold_targets(self, gold: Gold, example: Example, outputs: Floats) -> list[Target]:
        return self.predictions(example, np.array([gold.value]))

    def merge(self, example: Example, by_window: Sequence[Floats]) -> Floats:
        return np.asarray(np.mean(by_window, 0), np.float32)

    def shares(self, example: Example, by_window: Sequence[Floats], target: Target) -> list[tuple[float, Target]]:
        return [(1 / len(by_window), target)] * len(by_window)
