"""Token classification: each position has a logit for each tag, and neighbouring words of one class are an entity.

Words and entities are formed as by the transformers pipeline's strategy `first`. A target's index is the first position
of each of its words. What is explained is that those words are of its class, by any of that class's tags: once "John"
is hidden, "Smith" may rightly turn from I-PER to B-PER.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from saliency_ops.basics.arrays import Doubles, Floats, Ints
from saliency_ops.basics.errors import InputError, choices
from saliency_ops.basics.spans import ENTITIES, OUTSIDE, Entity, spelled
from saliency_ops.problems.base import ABSENT, Example, Gold, Head, Objective, Prediction, Target
from saliency_ops.problems.texts import Texts


@dataclass
class SingleTexts(Texts):
    def encode(self, rows: Sequence[str | tuple[str, str]]) -> list[Example]:
        if any(not isinstance(row, str) and len(row) > 1 for row in rows):
            raise InputError("This model finds the entities of one text, and takes no pair.")
        return super().encode(rows)


@dataclass(frozen=True, kw_only=True)
class EntityTarget(Target):
    number: int  # in its document: the predicted entities come first, from 0, and then the label's others
    span: tuple[int, int]  # its characters
    own: range  # its positions

    @property
    def key(self) -> str:
        """Released tables have no column for the number. sql/macros/_targeted.sql parts it from the class."""
        return f"{self.name}\x1f{self.number}"


class Entities(Head):
    kind = ENTITIES
    is_per_position = True
    always_predicts = False

    def __init__(self, tags: Sequence[str], tokenizer: Any) -> None:
        self.tags, self._tokenizer = tuple(tags), tokenizer
        self._names = [tag.split("-", 1)[-1] for tag in tags]  # of each tag's class
        self.classes = tuple(dict.fromkeys(name for name in self._names if name != OUTSIDE))
        self._verdicts = (*self.classes, OUTSIDE)
        self._has_tag = np.equal.outer(self._verdicts, self._names)  # (classes and outside, tags)
        vocabulary = tokenizer.backend_tokenizer.model if tokenizer.is_fast else None
        self._prefix: str | None = getattr(vocabulary, "continuing_subword_prefix", None)

    def unflatten(self, logits: Sequence[float]) -> Floats:
        return np.array(logits, np.float32).reshape(len(self.tags), -1).T

    def word_starts(self, example: Example) -> Ints:
        """The first position of each word. Where the vocabulary marks no endings, only a space parts two words."""
        assert example.offsets is not None
        positions, (text,) = np.flatnonzero(example.content), example.texts
        ids = example.inputs["input_ids"][positions]
        if self._prefix:
            goes_on = [each.startswith(self._prefix) for each in self._tokenizer.convert_ids_to_tokens(ids.tolist())]
        else:
            goes_on = [" " not in text[start - 1 : start + 1] for start in example.offsets[positions, 0].tolist()]
        is_start = ~np.array(goes_on, bool) | (ids == self._tokenizer.unk_token_id)
        is_start[:1] = True
        return np.asarray(positions[is_start])

    def predictions(self, example: Example, outputs: Floats) -> list[Target]:
        return list(self.found(example, outputs))

    def found(self, example: Example, outputs: Floats) -> list[EntityTarget]:
        """The predicted entities, in the text's order."""
        starts = self.word_starts(example)
        groups: list[tuple[str, list[int]]] = []  # each one's class, and which of the words it has
        previous = None
        for word, row in enumerate(outputs[starts]):
            tag = OUTSIDE if row[0] == ABSENT else self.tags[row.argmax()]
            stem = tag[2:] if tag.startswith(("B-", "I-")) else tag
            if stem != previous or tag.startswith("B-"):
                groups.append((tag.split("-", 1)[-1], []))
            groups[-1][1].append(word)
            previous = stem
        named = [(name, words) for name, words in groups if name != OUTSIDE]
        return [_of_words(example, starts, words, name, number) for number, (name, words) in enumerate(named)]

    def predict(self, example: Example, outputs: Floats) -> Target:
        return self._likeliest(self.classes, example, outputs)

    def target(self, name: str, example: Example, outputs: Floats) -> Target:
        if name not in self.classes:
            raise InputError(f"The model has no class {name!r}. {choices(name, self.classes)}")
        return self._likeliest([name], example, outputs)

    def targets_of(self, name: str, example: Example, outputs: Floats) -> list[Target]:
        return [each for each in self.found(example, outputs) if each.name == name]

    def _likeliest(self, names: Sequence[str], example: Example, outputs: Floats) -> Target:
        """The surest entity of these classes, or if there is none, the word that comes nearest to being one."""
        found = self.found(example, outputs)
        if own := [each for each in found if each.name in names]:
            return max(own, key=lambda each: self.strength(outputs, each))
        starts = self.word_starts(example)
        chances = self._chances(outputs[starts])[:, [self.classes.index(name) for name in names]]
        word, place = divmod(int(chances.argmax()), len(names))
        return _of_words(example, starts, [word], names[place], len(found))

    def describe(self, example: Example, outputs: Floats) -> Prediction:
        """The probability is that of the least sure entity. A class's is the highest that any word has of it."""
        entities = [
            Entity(*each.span, each.name, float(_softmax(outputs[list(each.index)]).max(1).mean()))
            for each in self.found(example, outputs)
        ]
        names = [name for name in self.classes if any(each.name == name for each in entities)]
        rows = outputs[self.word_starts(example)]
        odds = [float((_total(rows, tags) - _total(rows, ~tags)).max()) for tags in self._has_tag[:-1]]
        least = min((each.probability or 0 for each in entities), default=None)
        return Prediction(
            spelled(entities), names, least, self._chances(rows).max(0)[:-1].tolist(), odds, entities=entities
        )

    def _chances(self, rows: Floats) -> Doubles:
        """(words, classes and outside). A word that was deleted, or not read, is outside."""
        chances = _softmax(rows) @ self._has_tag.T
        return np.where(rows[:, :1] == ABSENT, np.equal(self._verdicts, OUTSIDE), chances)

    def strength(self, outputs: Floats, target: Target) -> float:
        return float(self._chances(outputs[list(target.index)])[:, self.classes.index(target.name)].mean())

    def scalars(self, outputs: Tensor, targets: Sequence[Target], objective: Objective) -> Tensor:
        def on_device(values: Any) -> Tensor:
            return torch.tensor(np.array(values), device=outputs.device)

        owners = [row for row, target in enumerate(targets) for _ in target.index]
        rows = outputs[on_device(owners), on_device([position for target in targets for position in target.index])]
        is_own = on_device([self._has_tag[self.classes.index(targets[row].name)] for row in owners])
        values = rows.masked_fill(~is_own, ABSENT).logsumexp(1)
        if objective is Objective.MARGIN:
            values = values - rows.mean(1)
        elif objective is Objective.LOSS:
            values = rows.logsumexp(1) - values
        elif objective is Objective.ODDS:
            values = values - rows.masked_fill(is_own, ABSENT).logsumexp(1)
        sums = outputs.new_zeros(len(targets)).index_add(0, on_device(owners), values)
        return sums / on_device([len(target.index) for target in targets])

    def verdict(self, example: Example, outputs: Floats, target: Target, whole: Floats) -> str:
        """The class whose best tags lead over the entity's words, wherever the entity would now begin and end."""
        rows = outputs[list(target.index)]
        if not len(rows := rows[rows[:, 0] != ABSENT]):
            return OUTSIDE
        return self._verdicts[int(np.where(self._has_tag, rows[:, None], ABSENT).max(2).mean(0).argmax())]

    def holds(self, example: Example, outputs: Floats, target: Target) -> bool:
        return self.verdict(example, outputs, target, outputs) == target.name

    def truth(self, gold: Gold, target: Target, verdict: str) -> str | None:
        """The class of the labelled entity that has the most of its characters."""
        assert isinstance(target, EntityTarget)
        start, end = target.span
        shared = [(min(end, each.end) - max(start, each.start), each.name) for each in gold.entities or []]
        size, name = max(shared, key=lambda each: (each[0], each[1] == target.name), default=(0, OUTSIDE))
        return name if size > 0 else OUTSIDE

    def judge(self, gold: Gold, prediction: Prediction) -> tuple[str, bool | None]:
        return str(gold), set(gold.entities or []) == set(prediction.entities or [])

    def gold_targets(self, gold: Gold, example: Example, outputs: Floats) -> list[Target]:
        return [each for each in self.labelled(gold, example, outputs) if each.index]

    def labelled(self, gold: Gold, example: Example, outputs: Floats) -> list[EntityTarget]:
        """The label's entities. One that was predicted is that same target, and one that was not read has no index."""
        assert example.offsets is not None
        found, starts = self.found(example, outputs), self.word_starts(example)
        predicted, targets, number = {Entity(*each.span, each.name): each for each in found}, [], len(found)
        for entity in gold.entities or []:
            if entity in predicted:
                targets.append(predicted[entity])
                continue
            is_inside = (example.offsets[:, 1] > entity.start) & (example.offsets[:, 0] < entity.end)
            inside = np.flatnonzero(is_inside & example.content).tolist()
            index = tuple(np.intersect1d(starts, inside).tolist() or inside[:1])
            own = range(inside[0], inside[-1] + 1) if inside else range(0)
            targets.append(EntityTarget(entity.name, index, number=number, span=(entity.start, entity.end), own=own))
            number += 1
        return targets

    def merge(self, example: Example, by_window: Sequence[Floats]) -> Floats:
        """Each position takes its outputs from the window in which it has the most context on both sides."""
        merged, owners = np.full((len(example), len(self.tags)), ABSENT, np.float32), _deciding_windows(example)
        for number, (window, outputs) in enumerate(zip(example.windows, by_window, strict=True)):
            is_own = owners[window.positions] == number
            merged[window.positions[is_own]] = outputs[is_own]
        return merged

    def shares(self, example: Example, by_window: Sequence[Floats], target: Target) -> list[tuple[float, Target]]:
        """Each window counts for the entity's words that it decides."""
        assert isinstance(target, EntityTarget)
        words, shares = np.array(target.index), list[tuple[float, Target]]()
        owners = _deciding_windows(example)[words]
        for number, window in enumerate(example.windows):
            index = tuple(np.searchsorted(window.positions, words[owners == number]).tolist())
            inside = np.flatnonzero(np.isin(window.positions, target.own)).tolist()
            own = range(inside[0], inside[-1] + 1) if inside else range(0)
            shares.append((len(index) / len(words), replace(target, index=index, own=own)))
        return shares


def _of_words(example: Example, starts: Ints, words: list[int], name: str, number: int) -> EntityTarget:
    assert example.offsets is not None
    following = words[-1] + 1
    stop = starts[following] if following < len(starts) else np.flatnonzero(example.content)[-1] + 1
    own = range(int(starts[words[0]]), int(stop))
    start, end = int(example.offsets[own[0], 0]), int(example.offsets[own[-1], 1])
    if text := example.texts[0][start:end].lstrip():  # some tokenizers count the space before a word
        start = end - len(text)
    return EntityTarget(name, tuple(starts[words].tolist()), number=number, span=(start, end), own=own)


def _deciding_windows(example: Example) -> Ints:
    """For each position, the window whose nearer edge is furthest from it, or -1 if none holds it."""
    owners, best = np.full(len(example), -1), np.full(len(example), -1)
    for number, window in enumerate(example.windows):
        places = np.arange(len(window.positions))
        is_better = (margins := np.minimum(places, places[::-1])) > best[window.positions]
        owners[window.positions[is_better]], best[window.positions[is_better]] = number, margins[is_better]
    return owners


def _softmax(rows: Floats) -> Doubles:
    exact = rows.astype(np.float64)
    return np.asarray(np.exp(exact - np.logaddexp.reduce(exact, 1, keepdims=True)))


def _total(rows: Floats, is_chosen: Any) -> Doubles:
    """The logit of the chosen tags together."""
    return np.asarray(np.logaddexp.reduce(np.where(is_chosen, rows, ABSENT).astype(np.float64), 1))
