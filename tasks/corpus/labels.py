"""Which of the model's classes each label means."""

from collections.abc import Mapping, Sequence

from saliency_ops.errors import InputError, choices
from saliency_ops.tasks.corpus.records import fold
from saliency_ops.tasks.terminal import counted

_NO_LABEL = ("-1", "-1.0")  # how test splits mark a withheld label
_LARGEST_SHARE_OF_STRAYS = 0.1


def parse_label_map(pairs: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    mapping = {}
    for pair in pairs:
        label, equals, typed = pair.rpartition("=")
        if not equals:
            raise InputError(f"Write --label-map as LABEL=CLASS, not {pair!r}.")
        if (name := _by_name(typed.strip(), classes)) is None:
            raise InputError(f"In --label-map {pair}, the model has no class {typed!r}. {choices(typed, classes)}")
        mapping[label.strip()] = name
    return mapping


def match_labels(
    counts: Mapping[str, int], classes: Sequence[str], given: Mapping[str, str], is_guessed: bool
) -> tuple[dict[str, str], list[str]]:
    """Each label's class, and notices. Labels that do not fit are refused, or dropped if their column was a guess."""
    counts = {label: count for label, count in counts.items() if label not in _NO_LABEL or label in (*given, *classes)}
    names = {label: name for label in counts if (name := _by_name(label, classes))}
    by_index: dict[int | None, str] = dict(enumerate(classes))
    indexes = {label: name for label in counts if (name := by_index.get(_number(label)))}
    if any(_number(name) is not None for name in classes):  # "1" could be either, so one reading must serve all
        mapping = max(names, indexes, key=lambda reading: sum(counts[label] for label in reading))
    else:
        mapping = indexes | names
    numbers = {_number(label) for label in counts.keys() - given.keys()}
    counts_from_one = mapping is not names and len(classes) in numbers and 1 in numbers and 0 not in numbers
    mapping = mapping | {label: name for label, name in given.items() if label in counts}
    strays = sorted(counts.keys() - mapping.keys(), key=lambda label: (-counts[label], label))
    if not strays:
        return mapping, []
    stray_count = sum(counts[label] for label in strays)
    problem = (
        f"The labels of {counted(stray_count, 'row')} ({', '.join(repr(label[:30]) for label in strays[:5])}) are"
        f" neither the model's classes ({', '.join(classes)}) nor their indexes from 0."
    )
    advice = "--label-map LABEL=CLASS says what they mean."
    if stray_count <= _LARGEST_SHARE_OF_STRAYS * sum(counts.values()) + 1 and mapping and not counts_from_one:
        return mapping, [f"{problem} Those rows count as unlabelled; {advice}"]
    if is_guessed and not given:
        return {}, [f"{problem} The column is not used; {advice}"]
    raise InputError(f"{problem} {advice}")


def _by_name(label: str, classes: Sequence[str]) -> str | None:
    found = [label] if label in classes else [name for name in classes if fold(name) == fold(label)]
    return found[0] if len(found) == 1 else None


def _number(label: str) -> int | None:
    whole, _, fraction = {"false": "0", "true": "1"}.get(label.lower(), label).partition(".")
    return int(whole) if whole.isdecimal() and len(whole) < 10 and not fraction.strip("0") else None
