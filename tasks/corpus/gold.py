"""Labels as each kind of head has them: a class, a list of classes, a number, or the answers to a question."""

import ast
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from saliency_ops.errors import InputError
from saliency_ops.names import by_name
from saliency_ops.tasks.corpus.labels import as_number, match_labels
from saliency_ops.tasks.corpus.records import as_text
from saliency_ops.tasks.corpus.values import to_number
from saliency_ops.tasks.terminal import counted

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
        items = split_list(label, self.classes)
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
        mapping, notices = match_labels(counts, classes, given, is_guessed)
        return Labels(form="class" if mapping else "none", classes=mapping), notices
    if head == "regression" and len(classes) > 2:
        return _unused("A regression with several outputs takes no labels.", is_guessed)
    labels = Labels(form="number" if head == "regression" else "answers")
    parse = parse_number if head == "regression" else parse_answers
    strays = {label: count for label, count in counts.items() if label != OTHER_LABELS and parse(label) is None}
    expected = "numbers" if head == "regression" else "answers, as text or as SQuAD has them"
    return _despite(strays, len(counts), expected, labels, is_guessed)


def _read_lists(
    counts: Mapping[str, int], classes: Sequence[str], given: Mapping[str, str | None], is_guessed: bool
) -> tuple[Labels, list[str]]:
    whole = {label for label in counts if by_name(label, classes)}
    lists = {label: split_list(label, whole) for label in counts}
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


def split_list(label: str, whole: Mapping[str, str] | set[str]) -> list[str]:
    """A JSON list, one as Python or NumPy prints it, or items between commas, semicolons or bars."""
    if label in whole:
        return [label]
    try:
        if isinstance(items := json.loads(label), list):
            return [(as_text(item) or "").strip() for item in items]
    except (ValueError, RecursionError):
        pass
    items = re.split(r"[,;|]|(?<=[\d.'])\s+(?=[\d'])", label.removeprefix("[").removesuffix("]"))
    return [name for item in items if (name := item.strip(" '\""))]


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
        parsed = _literal(label)
        if isinstance(parsed, dict) and isinstance(texts := parsed["text"], list):
            answers = list(zip(texts, parsed.get("answer_start") or [None] * len(texts), strict=True))
        else:
            items = [parsed] if isinstance(parsed, dict) else parsed
            answers = [
                (each["text"], each.get("answer_start")) if isinstance(each, dict) else (each, None) for each in items
            ]
    except (ValueError, TypeError, KeyError, RecursionError, SyntaxError, MemoryError):
        return None
    return answers if all(isinstance(text, str) and isinstance(start, int | None) for text, start in answers) else None


def _literal(label: str) -> Any:
    """As JSON has it, or as Python prints it, which is how pandas writes it to a CSV file."""
    try:
        return json.loads(label)
    except ValueError:
        return ast.literal_eval(label)
