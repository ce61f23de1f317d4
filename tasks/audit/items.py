"""Staged rows in the library's terms: an example with its label, mask and targets, or the reason why there is none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.problems.base import Example, Gold, Head, Prediction, Problem, Target
from saliency_ops.problems.images import Images
from saliency_ops.problems.pictures import open_image, open_mask
from saliency_ops.redaction.cover import Cover
from saliency_ops.redaction.redactor import Redacted, Redactor
from saliency_ops.tasks.audit.resolved import LABEL, PREDICTED
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.corpus.entity_cells import parse_entities
from saliency_ops.tasks.corpus.gold import Labels, parse_answers, parse_number
from saliency_ops.tasks.corpus.redaction import Originals
from saliency_ops.tasks.store import Row
from saliency_ops.tasks.store.parts import FORGOTTEN, read_rows


@dataclass
class Item:
    staged: Row
    gold: Gold | None
    reason: str | None
    has_failed: bool
    example: Example | None = None
    mask: NDArray[np.uint8] | None = None
    # If its texts have placeholders, `example` and `real_gold` are of the real ones, and must never be stored.
    cover: Cover | None = None
    real_gold: Gold | None = None

    @property
    def texts(self) -> list[str]:
        """As they are stored."""
        return [text for text in (self.staged["text"], self.staged["text_pair"]) if text is not None]

    def judged(self, head: Head, real: Prediction, shift: int = 0) -> tuple[Prediction, str | None, bool | None]:
        """The prediction and the label as they are stored, and whether the real prediction is right.

        `shift` is where the text that was read starts in the real one.
        """
        real = real.moved(lambda span: (span[0] + shift, span[1] + shift))
        stored = self.cover.prediction(real) if self.cover else real
        if self.gold is None:
            return stored, None, None
        label, is_correct = head.judge(self.gold, stored)
        return stored, label, head.judge(self.real_gold, real)[1] if self.real_gold else is_correct

    def targets(self, head: Head, asked: Sequence[str], outputs: Floats) -> list[Target]:
        """What to explain, each once."""
        assert self.example is not None
        found = []
        for name in asked:
            if name == PREDICTED:
                found += head.predictions(self.example, outputs)
            elif name == LABEL:
                found += head.gold_targets(self.real_gold or self.gold, self.example, outputs) if self.gold else []
            else:
                found += head.targets_of(name, self.example, outputs)
        return [head.contrasted(each, outputs) for each in dict.fromkeys(found)]

    def why_no_target(self, head: Head) -> str | None:
        """None for a text that is labelled as having no entity, with which nothing is amiss."""
        if self.gold is None:
            return "there is no label to explain"
        if self.gold.entities is not None:
            return "the labelled entities are not in the text as read" if self.gold.entities else None
        return "the gold answer is not in the context as read" if head.is_per_position else "the label lists no class"


class Items(dict[int, Item]):
    """By their index in the run."""

    @property
    def examples(self) -> dict[int, Example]:
        return {row: item.example for row, item in self.items() if item.example is not None}


def read_items(problem: Problem, run: Run, rows: Sequence[int], originals: Mapping[int, Originals]) -> Items:
    """Without those that have been forgotten."""
    labels, classes = run.plan.labels, run.plan.classes
    items = {
        row: Item(each, gold_of(each["label"], labels, classes, each["text_pair"]), each["reason"], each["has_failed"])
        for row, each in zip(rows, read_rows(run.store, run.plan.parts, rows), strict=True)
        if each["reason"] != FORGOTTEN
    }
    for row in items.keys() & run.left_out.keys():
        items[row].reason, items[row].has_failed = run.left_out[row], True
    readable = {row: item for row, item in items.items() if item.reason is None}
    if isinstance(problem.inputs, Images):
        for item in readable.values():
            _decode(problem.inputs, item)
        return Items(items)
    redactor = run.settings.redactor()
    redacted = {row: _redacted(redactor, item, originals.get(row)) for row, item in readable.items() if redactor}
    texts = [[each.real for each in redacted.get(row, [])] or item.texts for row, item in readable.items()]
    for (row, item), example in zip(readable.items(), problem.encode(texts), strict=True):
        item.example, item.reason = (example, None) if example.has_content else (None, "the text has no tokens")
        if item.example and redacted.get(row):
            item.cover = Cover.of(example, redacted[row])
            if labels.form in ("answers", "entities"):
                item.real_gold = gold_of(originals[row].label, labels, classes, example.texts[-1])
    return Items(items)


def _redacted(redactor: Redactor, item: Item, originals: Originals | None) -> list[Redacted]:
    """Empty if the row has no placeholder. The model must never be given one in place of the real text."""
    if originals:
        return [Redacted(redactor, *each) for each in zip(item.texts, originals.texts, strict=False)]
    if any(map(redactor.placeholder.search, item.texts)):
        raise RunError(f"The job was not given the real text of {item.staged['doc_id']}.")
    return []


def _decode(images: Images, item: Item) -> None:
    try:
        image = open_image(item.staged.pop("image_bytes"))
        if (mask := item.staged.pop("mask_bytes")) is not None:
            item.mask = images.aligned(open_mask(mask, image.size))
        (item.example,) = images.encode([image])
    except InputError as error:
        item.reason, item.has_failed = f"{error} ({item.staged['image'] or item.staged['doc_id']})", True


def gold_of(label: str | None, labels: Labels, classes: Sequence[str], context: str | None = None) -> Gold | None:
    """What a label means, as a file spells it. None if its row counts as unlabelled."""
    if label is None or labels.form == "none":
        return None
    if labels.form == "number":
        return None if (value := parse_number(label)) is None else Gold(value=value)
    if labels.form == "answers":
        return None if (answers := parse_answers(label)) is None else _answered(answers, context or "")
    if labels.form == "entities":
        if (listed := parse_entities(label)) is None:
            return None
        known = (replace(each, name=labels.classes[each.name]) for each in listed if each.name in labels.classes)
        entities = list(dict.fromkeys(known))
        return Gold(sorted({each.name for each in entities}, key=classes.index), entities=entities)
    names = labels.classes_of(label)
    return None if names is None else Gold(sorted(set(names), key=classes.index))


def _answered(answers: list[tuple[str, int | None]], context: str) -> Gold:
    """The span is the first answer's: where it is said to be, or if it is not there, where it first occurs."""
    if not answers:
        return Gold()
    text, start = answers[0]
    start = start if start is not None and context.startswith(text, start) else context.find(text)
    return Gold([each for each, _ in answers], (start, start + len(text)) if start >= 0 and text else None)
