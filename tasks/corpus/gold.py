"""Labels as each kind of head has them: a class, a list of classes, a number, answers to a question, or entities."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import by_name, fold
from saliency_ops.basics.spans import ANSWERS, ENTITIES
from saliency_ops.tasks.corpus.entity_cells import FAULTS
from saliency_ops.tasks.corpus.labels import as_number, match_labels
from saliency_ops.tasks.corpus.records import as_text, literal
from saliency_ops.tasks.corpus.values import to_number
from saliency_ops.tasks.runtime import counted

OTHER_LABELS = "…"  # stands, in the counts, for those beyond the most distinct ones that are kept


class Labels(BaseModel):
    """How a run's labels are read."""

    form: Literal["none", "class", "list", "multi-hot", "number", "answers", "entities"] = "none"
    classes: dict[str, str] = {}  # by a label, an item of a list, or a place in a multi-hot one

    def agrees_with(self, other: "Labels") -> bool:
        """Whether a label that both know means the same to both."""
        shared = self.classes.keys() & other.classes.keys()
        return self.form == other.form and all(self.classes[key] == other.classes[key] for key in shared)

    def classes_of(self, label: str) -> list[str] | None:
        """The classes that a label names, or None if the row counts as unlabelled."""
        if self.form == "class":
            return [self.classes[label]] if label in self.classes else None
        items = split_list(label, self.classes.__contains__)
        if self.form == "multi-hot":
            if not _is_multi_hot(items, len(self.classes)):
                return None
            items = [str(place) for place, item in enumerate(items) if as_number(item)]
        return [self.classes[item] for item in items] if set(items) <= self.classes.keys() else None


def read_labels(
    counts: Mapping[str, int], head: str, classes: Sequence[str], given: Mapping[str, str | None], is_guessed: bool
) -> tuple[Labels, list[str]]:
    """How to read the labels, and notices. If they do not fit, a guessed column is dropped and a named one refused."""
    known = {label: count for label, count in counts.items() if label != OTHER_LABELS}
    reader = _LabelReader(classes, given, is_guessed)
    if not counts:
        return Labels(), []
    if head == "multi-label":
        return reader.as_lists(known)
    if head == ENTITIES:
        return reader.as_entities(known)
    if head == ANSWERS:
        strays = {label: count for label, count in known.items() if parse_answers(label) is None}
        return reader.despite(strays, len(counts), "answers, as text or as SQuAD has them", Labels(form="answers"))
    if head != "regression":
        return reader.as_classes(counts)
    if len(classes) > 2:
        return reader.unused("A regression with several outputs takes no labels.")
    strays = {label: count for label, count in known.items() if parse_number(label) is None}
    return reader.despite(strays, len(counts), "numbers", Labels(form="number"))


@dataclass(frozen=True)
class _LabelReader:
    classes: Sequence[str]
    given: Mapping[str, str | None]  # by --label-map, or by the file
    is_guessed: bool

    def as_classes(self, counts: Mapping[str, int]) -> tuple[Labels, list[str]]:
        """Annotation tools write one class as a list of one, and no label as an empty list."""
        item_counts, spellings = Counter[str](), dict[str, list[str]]()
        for label, count in counts.items():
            items = split_list(label, self._is_known) if label.startswith(("[", "{")) else [label]
            if items := names_in(label, self.classes) if _is_multi_hot(items, len(self.classes)) else items:
                item_counts[item := items[0] if len(items) == 1 else label] += count
                spellings.setdefault(item, []).append(label)
        found, notices = match_labels(item_counts, self.classes, self.given, self.is_guessed)
        mapping = {label: name for item, name in found.items() for label in spellings[item]}
        return Labels(form="class" if mapping else "none", classes=mapping), notices

    def as_lists(self, counts: Mapping[str, int]) -> tuple[Labels, list[str]]:
        lists = {label: split_list(label, self._is_known) for label in counts}
        numbers = {label: set(map(as_number, items)) for label, items in lists.items()}
        flags = {label for label in counts if numbers[label] and numbers[label] <= {0, 1, -1}}
        # A list of indexes has no reason to repeat one, so repeats speak for a flag per class.
        repeating = {label for label in flags if len(numbers[label]) < len(lists[label])}
        others = counts.keys() - repeating - {label for label in flags if len(lists[label]) == len(self.classes)}
        if not others or sum(counts[label] for label in repeating) > sum(counts[label] for label in others):
            return self._as_multi_hot(counts, {label: lists[label] for label in counts if numbers[label] != {-1}})
        item_counts = Counter[str]()
        for label, items in lists.items():
            item_counts.update(dict.fromkeys(items, counts[label]))
        mapping, notices = match_labels(item_counts, self.classes, self.given, self.is_guessed)
        return Labels(form="list" if mapping or not item_counts else "none", classes=mapping), notices

    def as_entities(self, counts: Mapping[str, int]) -> tuple[Labels, list[str]]:
        """`counts` go by `counted_as`. Entities of a class that the model lacks are left out, and their rows stay."""
        faults = [f"The labels of {counted(counts[each], 'row')} {each}." for each in FAULTS if each in counts]
        if counts.keys() <= set(FAULTS):
            return self.unused(faults[0])
        told, names = {fold(label): name for label, name in self.given.items()}, sorted(counts.keys() - {"", *FAULTS})
        found = {each: told.get(fold(each), by_name(each, self.classes)) for each in names}
        mapping = {each: name for each, name in found.items() if name and name in self.classes}
        notices = [f"{each} Those rows count as unlabelled." for each in faults]
        if strays := [repr(each[:30]) for each in names if each not in mapping and fold(each) not in told]:
            problem = (
                f"The labels' {', '.join(strays[:6])} are none of the model's classes ({', '.join(self.classes[:12])})."
            )
            advice = "--label-map=LABEL=CLASS says what they mean."
            # With classes left over on both sides, as PERSON and PER, leaving entities out would make the model wrong.
            if not mapping or (not self.given and set(self.classes) - set(mapping.values())):
                return self.unused(f"{problem} {advice} --label-map=LABEL= leaves one out.")
            notices.append(f"{problem} Those entities are left out; {advice}")
        return Labels(form="entities", classes=mapping), notices

    def _as_multi_hot(self, counts: Mapping[str, int], lists: Mapping[str, list[str]]) -> tuple[Labels, list[str]]:
        strays = {label: counts[label] for label, items in lists.items() if not _is_multi_hot(items, len(self.classes))}
        labels = Labels(form="multi-hot", classes={str(place): name for place, name in enumerate(self.classes)})
        expected = f"a 0 or 1 for each of the {len(self.classes)} classes"
        labels, notices = self.despite(strays, len(lists), expected, labels)
        guess = ["Reading each label as a 0 or 1 for every class, in order."] if labels.form != "none" else []
        return labels, guess + notices

    def despite(self, strays: Mapping[str, int], distinct: int, form: str, labels: Labels) -> tuple[Labels, list[str]]:
        """Labels of another form leave their rows unlabelled. If all the distinct ones do, the column is of no use."""
        if not strays:
            return labels, []
        problem = f"The labels of {counted(sum(strays.values()), 'row')}, such as {min(strays)[:30]!r}, are not {form}."
        if len(strays) < distinct:
            return labels, [f"{problem} Those rows count as unlabelled."]
        return self.unused(problem)

    def unused(self, problem: str) -> tuple[Labels, list[str]]:
        if not self.is_guessed:
            raise InputError(problem)
        return Labels(), [f"{problem} The column is not used."]

    def _is_known(self, label: str) -> bool:
        return bool(by_name(label, self.classes)) or fold(label) in map(fold, self.given)


def names_in(label: str, classes: Sequence[str]) -> list[str]:
    """The classes that a label names, if it is read as a list."""
    items = [label] if as_number(label) is not None else split_list(label, lambda each: bool(by_name(each, classes)))
    if _is_multi_hot(items, len(classes)):
        return [name for name, item in zip(classes, items, strict=True) if as_number(item)]
    by_index: dict[int | None, str] = dict(enumerate(classes))
    names = (by_name(item, classes) or by_index.get(as_number(item)) for item in items)
    return list(dict.fromkeys(filter(None, names)))


def _is_multi_hot(items: Sequence[str], class_count: int) -> bool:
    return len(items) == class_count and all(as_number(item) in (0, 1) for item in items)


def split_list(label: str, is_whole: Callable[[str], bool]) -> list[str]:
    """A list as JSON, Python, NumPy or Label Studio writes it, or items between commas, semicolons, bars or #."""
    if is_whole(label):
        return [label]
    with suppress(ValueError, RecursionError):
        parsed = json.loads(label)
        if isinstance(items := parsed.get("choices") if isinstance(parsed, dict) else parsed, list):
            return [(as_text(item) or "").strip() for item in items]
    items = re.split(r"[,;|]|(?<=[\d.'])\s+(?=[\d'])", label.removeprefix("[").removesuffix("]"))
    names = [name for item in items if (name := item.strip(" '\""))]
    return [part for name in names for part in ([name] if is_whole(name) else re.split(r"\b#\b", name))]


def parse_spans(typed: str, length: int) -> list[tuple[int, int]] | None:
    """A rationale's [[start, end], ...] or [{"start": ..., "end": ...}, ...]. None unless all lie within the text."""
    try:
        spans = [(each["start"], each["end"]) if isinstance(each, dict) else tuple(each) for each in literal(typed)]
        # An empty span between two words can end one before it starts, as some in ERASER do.
        is_valid = all(type(start) is type(end) is int and 0 <= start <= end + 1 <= length + 1 for start, end in spans)
    except (ValueError, TypeError, KeyError):
        return None
    return [(start, end) for start, end in spans if start < end] if is_valid else None


def parse_number(label: str) -> float | None:
    try:
        return float(to_number(label))
    except ValueError:
        return None


def parse_answers(label: str) -> list[tuple[str, int | None]] | None:
    """Each answer, with its first character in the context if that is given. An empty list says that there is none."""
    if not label.startswith(("{", "[")):
        return [(label, None)]
    try:
        parsed = literal(label)
        if isinstance(parsed, dict) and isinstance(texts := parsed["text"], list):
            answers = list(zip(texts, parsed.get("answer_start") or [None] * len(texts), strict=True))
        else:
            items = [parsed] if isinstance(parsed, dict) else parsed
            items = [each if isinstance(each, dict) else {"text": each} for each in items]
            answers = [(each["text"], each.get("answer_start")) for each in items]
    except (ValueError, TypeError, KeyError):
        return None
    return answers if all(isinstance(text, str) and isinstance(start, int | None) for text, start in answers) else None
