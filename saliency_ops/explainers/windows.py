"""Explain a long document window by window, and merge the scores.

Each window's scores are weighted by that window's share in the merged prediction. For gradient × activation this is
the chain rule, so the scores are exactly those of the merged output.
"""

from collections.abc import Callable, Sequence

import numpy as np

from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.base import Engine
from saliency_ops.engine.variants import Variant
from saliency_ops.engine.windows import window_outputs
from saliency_ops.explainers.learned import LEARNED, TEACHER
from saliency_ops.explainers.results import Explained
from saliency_ops.problems.base import Example, Head, Target, TextWindow
from saliency_ops.problems.classes import SingleLabel


def explain_windows(
    engine: Engine,
    examples: Sequence[Example],
    targets: Sequence[Target] | None,
    explain: Callable[[Sequence[Example], Sequence[Target]], list[Explained]],
) -> list[Explained]:
    head, results = engine.problem.head, []
    parts: list[tuple[Explained, int, TextWindow, dict[str, float], float, Target]] = []
    for index, by_window in enumerate(window_outputs(engine, [Variant(example) for example in examples])):
        example = examples[index]
        outputs = head.merge(example, by_window)
        whole = head.default_target(example, outputs) if targets is None else targets[index]
        results.append(result := Explained(whole, outputs if targets is None else None))
        special, shares = _special_shares(head, example, by_window, whole), head.shares(example, by_window, whole)
        parts += [
            (result, len(example), window, by_name, share, target)
            for window, by_name, (share, target) in zip(example.windows, special, shares, strict=True)
            if share
        ]
    explained = explain([window.example for _, _, window, *_ in parts], [target for *_, target in parts])
    for (result, length, window, by_name, share, _), part in zip(parts, explained, strict=True):
        for sums, terms in (result.scores, part.scores), (result.layers, part.layers):
            for spec, values in terms.items():
                if spec not in sums:
                    sums[spec] = np.zeros((*values.shape[:-1], length), np.float32)
                sums[spec][..., window.positions] += by_name.get(spec.name, share) * values
        for spec, figures in part.diagnostics.items():
            totals = result.diagnostics.setdefault(spec, dict.fromkeys(figures, 0))
            totals.update({name: totals[name] + share * value for name, value in figures.items()})
    return results


def _special_shares(
    head: Head, example: Example, by_window: Sequence[Floats], target: Target
) -> list[dict[str, float]]:
    """For each window, the shares of the explainers that do not go by the head's.

    Of two classes, the log-odds are the lead over the foil already. So a foil changes nothing where they are explained.
    """
    if target.foil is None or not isinstance(head, SingleLabel) or len(head.classes) > 2:
        return [{} for _ in by_window]
    plain = head.shares(example, by_window, head.target(target.name))
    return [{TEACHER: share, LEARNED: share} for share, _ in plain]
