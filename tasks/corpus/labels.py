"""Which of the model's classes each label means."""

import re
from collections.abc import Iterable, Mapping, Sequence

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.basics.names import by_name, fold
from saliency_ops.tasks.runtime import counted

_NO_LABEL = -1  # how test splits mark a withheld label
_NULLS = ("na", "n/a", "nan", "null", "<na>", "\\n")  # and how R, pandas and SQL dumps write an empty cell
_LARGEST_SHARE_OF_STRAYS = 0.1
_MOST_LISTED = 6
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,9})([.,]0{0,2}|\.0+)?")
_RATING = re.compile(r"([0-9]{1,2})([.,]0+)?(_?(/|out_of|of)_?[0-9]+)?[_-]?(stars?|[★⭐*])?")


def find_class(typed: str, classes: Sequence[str], option: str) -> str:
    if (name := by_name(typed, classes)) is None:
        raise InputError(f"In {option}, the model has no class {typed!r}. {choices(typed, classes)}")
    return name


def split_label_map(pairs: Sequence[str]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"Write --label-map as LABEL=CLASS, not {wrong[0]!r}.")
    return {label.strip(): typed for label, _, typed in (pair.rpartition("=") for pair in pairs)}


def parse_label_map(pairs: Sequence[str], classes: Sequence[str]) -> dict[str, str | None]:
    typed = split_label_map(pairs).items()
    return {label: find_class(name, classes, f"--label-map {label}={name}") if name else None for label, name in typed}


def declared_classes(names: Mapping[str, str], classes: Sequence[str]) -> dict[str, str | None]:
    """The classes that a file's own names for its indexes mean, if the model knows them all."""
    mapping = {label: _by_name_or_rating(name, classes) for label, name in names.items()}
    return mapping if all(mapping.values()) else {}


def match_labels(
    counts: Mapping[str, int], classes: Sequence[str], given: Mapping[str, str | None], is_guessed: bool
) -> tuple[dict[str, str], list[str]]:
    """Each label's class, and notices. Labels that do not fit are refused, or dropped if their column was a guess."""
    total, numbers = sum(counts.values()), set(map(as_number, counts))
    has_no_zero = 1 in numbers and 0 not in numbers
    told = {_key(label): name for label, name in given.items()}
    settled = {label: name for label in counts if (name := told.get(_key(label)))}
    counts = {label: count for label, count in counts.items() if _key(label) not in told}
    counts = {label: n for label, n in counts.items() if fold(label) not in _NULLS or by_name(label, classes)}
    if not has_no_zero:  # otherwise -1 is likely a class, of the pair -1 and +1
        counts = {label: count for label, count in counts.items() if as_number(label) != _NO_LABEL or label in classes}
    by_index: dict[int | None, str] = dict(enumerate(classes))
    names = {label: name for label in counts if (name := _by_name_or_rating(label, classes))}
    indexes = {label: name for label in counts if (name := by_index.get(as_number(label)))}
    if any(as_number(name) is not None or _rating(name) for name in classes):  # one reading of "1" must serve all
        is_by_name = sum(counts[label] for label in names) >= sum(counts[label] for label in indexes)
        names, indexes = (names, {}) if is_by_name else ({}, indexes)
    mapping = indexes | names | settled
    meanings = _listed(f"{key} is {indexes[key]}" for key in sorted(indexes))
    notices = [f"Reading labels as indexes: {meanings}."] if indexes else []
    strays = sorted(counts.keys() - mapping.keys(), key=lambda label: (-counts[label], label))
    if not strays:
        return mapping, notices
    stray_count = sum(counts[label] for label in strays)
    problem = (
        f"The labels of {counted(stray_count, 'row')} ({_listed(repr(label[:30]) for label in strays)}) are"
        f" neither the model's classes ({_listed(classes)}) nor their indexes from 0."
    )
    advice = "--label-map=LABEL=CLASS says what they mean."
    is_shifted = has_no_zero and not {_NO_LABEL, len(classes)}.isdisjoint(map(as_number, strays))
    if mapping and stray_count <= _LARGEST_SHARE_OF_STRAYS * total + 1 and not is_shifted:
        return mapping, [*notices, f"{problem} Those rows count as unlabelled; {advice}"]
    if is_guessed and not given:
        return {}, [f"{problem} The column is not used; {advice}"]
    raise InputError(f"{problem} {advice}")


def is_missing(label: str) -> bool:
    """Whether it is one of the ways to write that there is none."""
    return not label or fold(label) in _NULLS or as_number(label) == _NO_LABEL


def _by_name_or_rating(label: str, classes: Sequence[str]) -> str | None:
    """Where the classes are ratings, 4, 4.0, 4/5 and ★★★★ all name the class `4 stars`."""
    if (name := by_name(label, classes)) or not (rating := _rating(label)):
        return name
    return next((each for each in classes if _rating(each) == rating), None) if all(map(_rating, classes)) else None


def _rating(label: str) -> str | None:
    if re.fullmatch("[★⭐\ufe0f]+☆*", label):
        return str(label.count("★") + label.count("⭐"))
    return str(int(found[1])) if (found := _RATING.fullmatch(fold(label))) else None


def _listed(items: Iterable[str]) -> str:
    items = list(items)
    return ", ".join(items[:_MOST_LISTED]) + (", …" if len(items) > _MOST_LISTED else "")


def as_number(label: str) -> int | None:
    found = _WHOLE_NUMBER.fullmatch({"false": "0", "true": "1"}.get(label.lower(), label))
    return int(found[1]) if found else None


def _key(label: str) -> int | str:
    """The same for every spelling of a label: 1, +1 and 1.0, or a name in any case."""
    return fold(label) if (number := as_number(label)) is None else number
