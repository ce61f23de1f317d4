"""Explain a long document window by window, and merge the scores.

Each window's scores are weighted by that window's share in the merged prediction. For gradient × activation this is
the chain rule, so the scores are exactly those of the merged output.
"""

from collections.abc import Callable, Sequence

import numpy as np

from saliency_ops.engine.base import Engine
from saliency_ops.engine.variants import Variant
from saliency_ops.engine.windows import window_outputs
from saliency_ops.explainers.results import Explained
from saliency_ops.problems.base import Example, Target, TextWindow


def explain_windows(
    engine: Engine,
    examples: Sequence[Example],
    targets: Sequence[Target] | None,
    explain: Callable[[Sequence[Example], Sequence[Target]], list[Explained]],
) -> list[Explained]:
    head, results = engine.problem.head, []
    parts: list[tuple[Explained, int, TextWindow, float, Target]] = []
    for index, by_window in enumerate(window_outputs(engine, [Variant(example) for example in examples])):
        example = examples[index]
        outputs = head.merge(example, by_window)
        result = (
            Explained(head.predict(example, outputs), outputs) if targets is None else Explained(targets[index], None)
        )
        results.append(result)
        shares = zip(example.windows, head.shares(example, by_window, result.target), strict=True)
        parts += [(result, len(example), window, share, target) for window, (share, target) in shares if share]
    explained = explain([window.example for _, _, window, _, _ in parts], [target for *_, target in parts])
    for (result, length, window, share, _), part in zip(parts, explained, strict=True):
        for sums, terms in (result.scores, part.scores), (result.layers, part.layers):
            for spec, values in terms.items():
                if spec not in sums:
                    sums[spec] = np.zeros((*values.shape[:-1], length), np.float32)
                sums[spec][..., window.positions] += share * values
        for spec, figures in part.diagnostics.items():
            totals = result.diagnostics.setdefault(spec, dict.fromkeys(figures, 0))
            totals.update({name: totals[name] + share * value for name, value in figures.items()})
    return results
