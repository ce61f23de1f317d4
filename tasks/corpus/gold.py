"""Labels as each kind of head has them: a class, a list of classes, a number, or the answers to a question."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import by_name, fold
from saliency_ops.tasks.corpus.labels import as_number, match_labels
from saliency_ops.tasks.corpus.records import as_text, literal
from saliency_ops.tasks.corpus.values import to_number
from saliency_ops.tasks.runtime import counted

OTHER_LABELS = "…"  # stands, in the counts, for those beyond the most distinct ones that are kept


class Labels(BaseModel):
    """How a run's labels are read."""

    form: Literal["none", "class", "list", "multi-hot", "number", "answers"] = "none"
    classes: dict[str, str] = {}  # by a label, an item of a list, or a place in a multi-hot one

    def agrees_with(self, other: "Labels") -> bool:
        """Whether a label that both know means the same to both."""
        shared = self.classes.keys() & other.classes.keys()
        return self.form == other.form and all(self.classes[key] == other.classes[key] for key in shared)

    def classes_of(self, label: str) -> list[str] | None:
        """None if it counts as no label."""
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
    """The reading, and notices."""
    if not counts:
        return Labels(), []
    if head == "multi-label":
        return _read_lists({key: n for key, n in counts.items() if key != OTHER_LABELS}, classes, given, is_guessed)
    if head not in ("regression", "question-answering"):
        return _read_classes(counts, classes, given, is_guessed)
    if head == "regression" and len(classes) > 2:
        return _unused("A regression with several outputs takes no labels.", is_guessed)
    labels = Labels(form="number" if head == "regression" else "answers")
    parse = parse_number if head == "regression" else parse_answers
    strays = {label: count for label, count in counts.items() if label != OTHER_LABELS and parse(label) is None}
    expected = "numbers" if head == "regression" else "answers, as text or as SQuAD has them"
    return _despite(strays, len(counts), expected, labels, is_guessed)


def names_in(label: str, classes: Sequence[str]) -> list[str]:
    """The classes that a label names, if it is read as a list."""
    items = [label] if as_number(label) is not None else split_list(label, lambda each: bool(by_name(each, classes)))
    if _is_multi_hot(items, len(classes)):
        return [name for name, item in zip(classes, items, strict=True) if as_number(item)]
    by_index: dict[int | None, str] = dict(enumerate(classes))
    names = (by_name(item, classes) or by_index.get(as_number(item)) for item in items)
    return list(dict.fromkeys(filter(None, names)))


def _read_classes(
    counts: Mapping[str, int], classes: Sequence[str], given: Mapping[str, str | None], is_guessed: bool
) -> tuple[Labels, list[str]]:
    """Annotation tools write one class as a list of one, and no label as an empty list."""
    item_counts, spellings = Counter[str](), dict[str, list[str]]()
    for label, count in counts.items():
        items = split_list(label, _known(classes, given)) if label.startswith(("[", "{")) else [label]
        if items := names_in(label, classes) if _is_multi_hot(items, len(classes)) else items:
            item_counts[item := items[0] if len(items) == 1 else label] += count
            spellings.setdefault(item, []).append(label)
    found, notices = match_labels(item_counts, classes, given, is_guessed)
    mapping = {label: name for item, name in found.items() for label in spellings[item]}
    return Labels(form="class" if mapping else "none", classes=mapping), notices


def _known(classes: Sequence[str], given: Mapping[str, str | None]) -> Callable[[str], bool]:
    return lambda label: bool(by_name(label, classes)) or fold(label) in map(fold, given)


def _read_lists(
    counts: Mapping[str, int], classes: Sequence[str], given: Mapping[str, str | None], is_guessed: bool
) -> tuple[Labels, list[str]]:
    lists = {label: split_list(label, _known(classes, given)) for label in counts}
    flags = {label for label, items in lists.items() if items and all(as_number(item) in (0, 1, -1) for item in items)}
    # A list of indexes has no reason to repeat one, so repeats speak for a flag per class.
    repeating = {label for label in flags if len(set(map(as_number, lists[label]))) < len(lists[label])}
    others = counts.keys() - repeating - {label for label in flags if len(lists[label]) == len(classes)}
    if not others or sum(counts[label] for label in repeating) > sum(counts[label] for label in others):
        return _read_multi_hot(counts, lists, classes, is_guessed)
    item_counts = Counter[str]()
    for label, items in lists.items():
        item_counts.update(dict.fromkeys(items, counts[label]))
    mapping, notices = match_labels(item_counts, classes, given, is_guessed)
    return Labels(form="list" if mapping or not item_counts else "none", classes=mapping), notices


def _read_multi_hot(
    counts: Mapping[str, int], lists: Mapping[str, list[str]], classes: Sequence[str], is_guessed: bool
) -> tuple[Labels, list[str]]:
    given = {label: items for label, items in lists.items() if set(map(as_number, items)) != {-1}}
    strays = {label: counts[label] for label, items in given.items() if not _is_multi_hot(items, len(classes))}
    labels = Labels(form="multi-hot", classes={str(place): name for place, name in enumerate(classes)})
    labels, notices = _despite(
        strays, len(given), f"a 0 or 1 for each of the {len(classes)} classes", labels, is_guessed
    )
    return labels, ["Reading each label as a 0 or 1 for every class, in order."] * (labels.form != "none") + notices


def _despite(
    strays: Mapping[str, int], distinct_count: int, expected: str, labels: Labels, is_guessed: bool
) -> tuple[Labels, list[str]]:
    """Some labels of another form cost their rows' labels. If all are, the column cannot be used."""
    if not strays:
        return labels, []
    problem = f"The labels of {counted(sum(strays.values()), 'row')}, such as {min(strays)[:30]!r}, are not {expected}."
    if len(strays) < distinct_count:
        return labels, [f"{problem} Those rows count as unlabelled."]
    return _unused(problem, is_guessed)


def _unused(problem: str, is_guessed: bool) -> tuple[Labels, list[str]]:
    if not is_guessed:
        raise InputError(problem)
    return Labels(), [f"{problem} The column is not used."]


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
            answers = [
                (each["text"], each.get("answer_start")) if isinstance(each, dict) else (each, None) for each in items
            ]
    except (ValueError, TypeError, KeyError):
        return None
    return answers if all(isinstance(text, str) and isinstance(start, int | None) for text, start in answers) else None
