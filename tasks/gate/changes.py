"""On a worker: the changed texts of a retrial. They follow from the rows and the seed, so both models get the same."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.identities.swaps import Swapper
from saliency_ops.evaluation.interventions import Document
from saliency_ops.problems.cues import Phrase, pattern_of, phrases_in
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
    examples = worker.read(run, sorted({*retrial.rows, *retrial.holders})).examples
    documents = [Document.of(row, examples[row], problem.inputs) for row in retrial.rows if row in examples]
    # Whole texts are searched, since the two models may cut them at different places.
    forms = [form for row in retrial.holders if row in examples and (form := phrases_in(examples[row].texts, words))]
    for document in documents:
        row, seed = document.row, f"{run.settings.seed}:check:{document.row}"
        if retrial.action == "removal":
            yield Change(row, [], document.without(words))
        elif retrial.action == "swap":
            for swap in Swapper(document.example.texts).swaps(words[0], seed, _COUNTERPARTS):
                yield Change(row, [swap.original, swap.counterpart], Variant(problem.encode([swap.texts])[0]))
        elif not any(map(document.spans, words)) and (phrases := _form(forms, retrial, random.Random(seed))):
            yield Change(row, [], Variant(problem.encode([document.with_phrases(phrases)])[0]))


def _form(forms: list[list[Phrase]], retrial: Retrial, generator: random.Random) -> list[Phrase]:
    if forms:
        return generator.choice(forms)
    return [] if pattern_of(retrial.words[0]) else [Phrase(each, generator.random()) for each in retrial.typed]
