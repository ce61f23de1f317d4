"""Try one class's cues on the model, in rounds, so that the budget goes to those that are still in doubt."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from saliency_ops.engine.judge import Judge
from saliency_ops.engine.model import Model
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.evaluation.interventions import Document
from saliency_ops.problems.base import Objective
from saliency_ops.problems.cues import Phrase, has_markup, pattern_of
from saliency_ops.problems.words import typed_words

HOST_COUNTS = (12, 24, 48, 96)  # the documents that a cue has been put into after each round
REMOVAL_COUNTS = (4, 32)  # for every cue, and for those that may be artefacts
_LINKED = 2.0  # the link from which a word is fair. sql/views/_cue_verdicts.sql has it too
_STRONG, _PLAIN = 0.2, 0.5  # flip rates. From the second, the third round leaves no doubt that a cue is strong
_STRONG_FOR_MARKUP = 0.05  # which should flip nothing at all
_STAND_IN_COUNT, _STAND_IN_HOSTS = 4, 8
_ONE_SIDED_90 = 1.2816


@dataclass(frozen=True)
class Result:
    is_target: bool
    odds: float  # the target's log-odds, or a regression's value


Results = dict[Document, Result]


@dataclass(eq=False)
class Cue:
    words: Sequence[str]
    holders: list[Document]  # that are predicted as the class
    forms: list[list[Phrase]]  # how its documents have it. Each host gets one of these in turn
    link: float | None = None
    insertions: Results = field(default_factory=dict)
    removals: Results = field(default_factory=dict)
    stand_ins: dict[str, Results] = field(default_factory=dict)

    @property
    def flip_rate(self) -> float:
        return sum(each.is_target for each in self.insertions.values()) / max(len(self.insertions), 1)

    @property
    def seems_fair(self) -> bool:
        """A longer phrase may be boilerplate, whatever it means. A pattern is as long as what it matches."""
        typed = self.forms[0][0].typed if pattern_of(self.words[0]) else self.words[0]
        return self.link is not None and self.link >= _LINKED and len(typed_words(typed)) < 3

    def can_go_into(self, host: Document) -> bool:
        return not any(map(host.spans, self.words))

    def may_be_strong(self) -> bool:
        """Whether the upper end of its flip rate's interval, by Wilson's formula, reaches a rate that matters."""
        least = _STRONG_FOR_MARKUP if has_markup(self.words[0]) else _STRONG
        error = math.sqrt(least * (1 - least) / max(len(self.insertions), 1))
        return self.flip_rate + _ONE_SIDED_90 * error >= least


@dataclass(frozen=True)
class _Trial:
    results: Results  # where its result goes
    document: Document
    change: Variant | list[Phrase]


@dataclass
class Trials:
    model: Model
    target: str
    hosts: list[Document]  # that are not predicted as the class
    neutral_words: Sequence[str]  # random words of the corpus, which show what any insertion does
    judge: Judge | None
    budget: float  # the texts that may still be predicted
    seed: str
    before: Results = field(default_factory=dict)  # the hosts as they are
    controls: Results = field(default_factory=dict)  # each with a neutral word

    def run(self, cues: Sequence[Cue]) -> None:
        """Each cue gets its results. All go into the same hosts, so that their rates compare closely."""
        first, second, third, last = HOST_COUNTS
        self._insert(cues, first)
        self._spend(self._removals(cue, REMOVAL_COUNTS[0]) for cue in cues)
        self._insert(_with_parts(_doubtful(cues), cues), second)
        self._spend(map(self._stand_ins, _doubtful(cues)))
        self._spend(self._removals(cue, REMOVAL_COUNTS[1]) for cue in _doubtful(cues))
        self._insert(_with_parts(_doubtful(cues), cues), third)
        self._insert(_with_parts([cue for cue in _doubtful(cues) if cue.flip_rate < _PLAIN], cues), last)
        self._insert(_with_parts([cue for cue in cues if cue.may_be_strong()], cues), second)

    def _insert(self, cues: Sequence[Cue], count: int) -> None:
        generator, new = random.Random(f"{self.seed}:{count}"), self.hosts[len(self.before) : count]
        neutral = [[Phrase(generator.choice(self.neutral_words), generator.random())] for _ in new]
        yardsticks = [_Trial(self.before, host, Variant(host.example)) for host in new]
        yardsticks += [_Trial(self.controls, host, phrases) for host, phrases in zip(new, neutral, strict=True)]
        if cues and self._spend([yardsticks]):
            self._spend(self._insertions(cue, cue.insertions, count) for cue in cues)

    def _insertions(self, cue: Cue, results: Results, count: int, stand_in: str | None = None) -> list[_Trial]:
        trials = []
        for index, host in enumerate(self.hosts[:count]):
            if host not in results and cue.can_go_into(host):
                phrases = cue.forms[index % len(cue.forms)]
                trials.append(_Trial(results, host, [_swapped(phrases[0], stand_in)] if stand_in else phrases))
        return trials

    def _stand_ins(self, cue: Cue) -> list[_Trial]:
        word, *others = cue.words
        if self.judge is None or others or not word.isalpha():
            return []
        cue.stand_ins = {each: {} for each in self.judge.stand_ins(word, _STAND_IN_COUNT)}
        lists = (self._insertions(cue, results, _STAND_IN_HOSTS, each) for each, results in cue.stand_ins.items())
        return [trial for trials in lists for trial in trials]

    def _removals(self, cue: Cue, count: int) -> list[_Trial]:
        left = [holder for holder in cue.holders[:count] if holder not in cue.removals]
        return [_Trial(cue.removals, holder, holder.without(cue.words)) for holder in left]

    def _spend(self, wishes: Iterable[list[_Trial]]) -> bool:
        """Make each list of trials whole, in their order, until the budget ends. Returns whether all were made."""
        trials, is_enough = list[_Trial](), True
        for wished in wishes:
            if not (is_enough := len(trials) + len(wished) <= self.budget):
                break
            trials += wished
        self.budget -= len(trials)
        texts = [each.document.with_phrases(each.change) for each in trials if isinstance(each.change, list)]
        encoded = map(Variant, self.model.problem.encode(texts) if texts else [])
        variants = [next(encoded) if isinstance(each.change, list) else each.change for each in trials]
        head = self.model.problem.head
        for trial, variant, outputs in zip(trials, variants, finite_outputs(self.model, variants), strict=True):
            if np.isfinite(outputs).all():
                target = head.target(self.target, variant.example, outputs)
                odds = head.scalars(torch.from_numpy(outputs)[None], [target], Objective.ODDS).item()
                trial.results[trial.document] = Result(target in head.predictions(variant.example, outputs), odds)
        return is_enough


def _doubtful(cues: Sequence[Cue]) -> list[Cue]:
    """Those that are not settled as weak or as fair, the strongest first."""
    return sorted((cue for cue in cues if cue.may_be_strong() and not cue.seems_fair), key=lambda cue: -cue.flip_rate)


def _with_parts(due: list[Cue], cues: Sequence[Cue]) -> list[Cue]:
    """A pair is judged against each of its words alone, so those go into the same hosts before it."""
    alone = {cue.words[0]: cue for cue in cues if len(cue.words) == 1}
    lists = ([*(alone[word] for word in cue.words if word in alone), cue] for cue in due)
    return list(dict.fromkeys(each for some in lists for each in some))


def _swapped(phrase: Phrase, word: str) -> Phrase:
    typed = word.upper() if phrase.typed.isupper() else word.capitalize() if phrase.typed.istitle() else word
    return replace(phrase, typed=typed)
