"""On a worker: the changed texts of a retrial. They follow from the rows and the seed, so both models get the same."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.identities.swaps import Swapper
from saliency_ops.evaluation.interventions import Document
from saliency_ops.problems.cues import Phrase, pattern_of
from saliency_ops.problems.texts import Texts
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.worker import Worker
from saliency_ops.tasks.gate.retrials import Retrial

_COUNTERPARTS = 2  # for each mention of an identity


class Change(NamedTuple):
    row: int
    members: list[str]
    variant: Variant


def changes(worker: Worker, run: Run, retrial: Retrial) -> Iterator[Change]:
    problem, words = worker.model.problem, retrial.words
    assert isinstance(problem.inputs, Texts)
    items = worker.read(run, sorted({*retrial.rows, *retrial.holders}))
    documents = {
        row: Document.of(row, item.example, problem.inputs, item.cover.texts if item.cover else ())
        for row, item in items.items()
        if item.example
    }
    forms = [form for row in retrial.holders if row in documents and (form := documents[row].phrases(words))]
    for row in (row for row in retrial.rows if row in documents):
        document, item, seed = documents[row], items[row], f"{run.settings.seed}:check:{row}"
        if retrial.action == "removal":
            yield Change(row, [], document.without(words))
        elif retrial.action == "swap":
            # In the stored texts, so that nothing inside a redacted detail is swapped, or named in the results.
            for swap in Swapper(item.texts).swaps(words[0], seed, _COUNTERPARTS):
                real = [each.restored(text, 0) for each, text in zip(document.redacted, swap.texts, strict=False)]
                (example,) = problem.encode([real or swap.texts])
                yield Change(row, [swap.original, swap.counterpart], Variant(example))
        elif not any(map(document.spans, words)) and (phrases := _form(forms, retrial, run, random.Random(seed))):
            (example,) = problem.encode([document.with_phrases(phrases)])
            yield Change(row, [], Variant(example))


def _form(forms: list[list[Phrase]], retrial: Retrial, run: Run, generator: random.Random) -> list[Phrase]:
    """A suspect that no document holds goes anywhere, unless it is a pattern."""
    if forms:
        return generator.choice(forms)
    parts = [run.settings.redactor().made_up(each, generator) for each in retrial.typed]
    if pattern_of(retrial.words[0]) or not all(parts):
        return []
    return [Phrase(str(each), generator.random()) for each in parts]
