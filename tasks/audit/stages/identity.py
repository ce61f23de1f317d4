"""Documents that mention a gender, nationality, religion or first name get its counterparts, and are predicted again.

So do documents with a neutral word such as a day, which show how often any small change moves a prediction.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from saliency_ops import sql
from saliency_ops.basics.spans import finds_spans
from saliency_ops.evaluation.identities.lexicon import ARTICLES, IDENTITIES, NEUTRAL
from saliency_ops.evaluation.identities.mentions import has_english_word
from saliency_ops.evaluation.identities.swaps import Swapper
from saliency_ops.tasks.audit.drawing import DrawingStage
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.store import Row, Views

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker

_SHARE_OF_TRIALS = 0.2
_MOST_TRIALS_PER_ROW = 2  # of the corpus, so that a small one costs little
_MOST_COUNTERPARTS = 4  # for one mention, where a group has fewer documents than its budget allows
_FEWEST_NEUTRAL = 30  # documents. Against fewer, hardly any effect would pass the test
# Only so much of a corpus is searched for mentions, and no document that alone would eat a group's budget.
_SEARCHED = {"most_documents": 20_000, "most_tokens": 1_000_000, "most_windows": 16}


@dataclass(frozen=True)
class _Document:
    row: Row
    swapper: Swapper


class Identity(DrawingStage):
    name, activity = "identity", "Swapping identities"
    table, version, trials_per_job = "swaps", 1, 200

    def budget(self, run: Run) -> int:
        if finds_spans(run.resolved.head):  # a swap would rightly change an answer, or move an entity
            return 0
        return min(int(_SHARE_OF_TRIALS * run.resolved.trials), _MOST_TRIALS_PER_ROW * run.plan.row_count)

    def draw(self, run: Run, views: Views) -> list[Row]:
        searched = sql.rows(views, "stages/identity_sample", seed=str(run.settings.seed), **_SEARCHED)
        return draw_swaps(searched, self.budget(run), run.settings.seed)

    def results(self, worker: "Worker", run: Run, trials: list[Row]) -> list[Row]:
        from saliency_ops.engine.variants import Variant
        from saliency_ops.evaluation.games import finite_outputs

        texts = [trial["texts"] for trial in trials]
        if run.settings.redactor():
            items = worker.read(run, sorted({trial["row_index"] for trial in trials}))
            trials = [trial for trial in trials if trial["row_index"] in items]
            covers = [items[trial["row_index"]].cover for trial in trials]
            texts = [
                cover.restored(each["texts"]) if cover else each["texts"]
                for each, cover in zip(trials, covers, strict=True)
            ]
        examples = worker.model.problem.encode(texts)
        outputs = finite_outputs(worker.model, list(map(Variant, examples)))
        return [
            trial | {"swapped_classes": worker.head.describe(example, logits).classes}
            for trial, example, logits in zip(trials, examples, outputs, strict=True)
            if np.isfinite(logits).all()
        ]


def draw_swaps(searched: list[Row], budget: int, seed: int) -> list[Row]:
    """The groups share the budget evenly, and what a rare one leaves goes to the others."""
    holders = _holders(searched)
    if not any(holders[group] for group in IDENTITIES):
        return []
    control = NEUTRAL if len(holders[NEUTRAL]) >= min(_FEWEST_NEUTRAL, len(holders[ARTICLES])) else ARTICLES
    rarest_first = sorted([*IDENTITIES, control], key=lambda group: len(holders[group]))
    trials = []
    for done, group in enumerate(rarest_first):
        own = list(_within(budget // (len(rarest_first) - done), _swaps(holders[group], group, seed)))
        budget -= sum(trial["window_count"] for trial in own)
        tried_count = len({trial["row_index"] for trial in own})
        for trial in own:
            weight = trial["weight"] * len(holders[group]) / tried_count
            trials.append(trial | {"identity": NEUTRAL if group == control else group, "weight": weight})
    return trials


def _holders(searched: list[Row]) -> defaultdict[str, list[_Document]]:
    """The English documents that mention each group. In a mostly English corpus, all count as English."""
    english = [row for row in searched if any(map(has_english_word, row["texts"]))]
    holders = defaultdict[str, list[_Document]](list)
    for row in searched if len(english) > len(searched) / 2 else english:
        document = _Document(row, Swapper(row["texts"]))
        for group in document.swapper.groups:
            holders[group].append(document)
    return holders


def _swaps(documents: list[_Document], group: str, seed: int) -> Iterator[Row]:
    """Each document's first counterpart, then each one's second, and so on."""
    for turn in range(_MOST_COUNTERPARTS):
        for document in documents:
            swaps = document.swapper.swaps(group, f"{seed}:{document.row['row_index']}", turn + 1)
            yield from (document.row | vars(swap) for swap in swaps[turn:])


def _within(budget: int, trials: Iterator[Row]) -> Iterator[Row]:
    for trial in trials:
        if (budget := budget - trial["window_count"]) < 0:
            return
        yield trial
