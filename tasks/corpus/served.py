"""The answers that production gave: as its log has them, and as a model's classes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import fold
from saliency_ops.basics.spans import finds_spans
from saliency_ops.tasks.corpus.documents import FileRow
from saliency_ops.tasks.corpus.gold import read_labels
from saliency_ops.tasks.corpus.labels import as_number, is_missing, parse_label_map
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.store.parts import FORGOTTEN, Row

_LOGGED = pa.schema({"part_row": pa.int32(), "answer": pa.dictionary(pa.int32(), pa.string()), "day": pa.date32()})
_NAME, _OTHER = re.compile(r"(?:[^\W\d]|[ -]){1,30}"), "(other)"  # whatever is more than a name may be private

Answers = Mapping[str, list[str]]  # the classes of each, as the log spells it. A missing answer is not among them
_Map = Mapping[str, str | None]


def logged_answers(read: Sequence[FileRow], stored: Sequence[Row]) -> pa.Table:
    """Of one part's rows, but for those that are forgotten."""
    rows = [
        {"part_row": row["part_row"], "answer": each.served, "day": each.day}
        for each, row in zip(read, stored, strict=True)
        if each.served is not None and row["reason"] != FORGOTTEN
    ]
    return pa.Table.from_pylist(rows, _LOGGED)


def read_answers(
    logged: Iterable[pa.Table], reading: Reading, head: str, classes: Sequence[str]
) -> tuple[Answers, list[str]]:
    """What the answers mean, and notices. A column that does not fit is refused, or dropped if it was a guess."""
    counts = Counter[str]()
    for table in logged:
        counts.update({each["values"]: each["counts"] for each in pc.value_counts(table["answer"]).to_pylist()})
    if not counts.keys() - {""}:
        return {}, []
    try:
        if head == "regression" or finds_spans(head):
            raise InputError("They must be classes, and this model does not answer with a class.")
        answers, notices = _read(counts, head, classes, parse_label_map(reading.label_map, classes))
        if reading.label_map and not reading.served:
            _check_map_changes_nothing(answers, counts, head, classes)
    except InputError as error:
        if reading.served:
            raise InputError(f"--served {reading.served} cannot be used. {error}") from None
        return {}, [f"The served answers are not used. {error}"]
    return answers, notices


def _read(counts: Counter[str], head: str, classes: Sequence[str], given: _Map) -> tuple[Answers, list[str]]:
    """An answer that is no class, as from a rule that overrules the model, is kept, and so always differs."""
    spelled = {each: count for each, count in counts.items() if each}
    words = {each for each in spelled if as_number(each) is None and not is_missing(each)}
    foreign = {each for each in words if not _names_a_class(each, head, classes, given)}
    if sum(counts[each] for each in foreign) > sum(spelled.values()) / 2:
        raise InputError(
            f"Most are none of the model's classes, such as {max(sorted(foreign), key=counts.__getitem__)[:40]!r}."
            " --label-map says what they mean, and a dotted path such as prediction.0.label reaches into them."
        )
    labels, _ = read_labels({each: spelled[each] for each in spelled.keys() - foreign}, head, classes, given, False)
    unwanted = {fold(label) for label, name in given.items() if name is None}
    answers, others = dict[str, list[str]](), 0
    for each, count in spelled.items():
        if (names := None if each in foreign else labels.classes_of(each)) is not None:
            answers[each] = sorted(set(names), key=classes.index)
        elif not (is_missing(each) or fold(each) in unwanted):
            answers[each], others = [each if _NAME.fullmatch(each) else _OTHER], others + count
    if head == "multi-label" and "" in counts and [] not in answers.values():
        answers[""] = []  # a table has no other way to say that no class was predicted
    return answers, [f"{others:,} of the served answers are none of the model's classes, and so differ."] * bool(others)


def _names_a_class(answer: str, head: str, classes: Sequence[str], given: _Map) -> bool:
    try:
        return read_labels({answer: 1}, head, classes, given, False)[0].classes_of(answer) is not None
    except InputError:
        return False


def _check_map_changes_nothing(answers: Answers, counts: Counter[str], head: str, classes: Sequence[str]) -> None:
    try:
        plain, _ = _read(counts, head, classes, {})
    except InputError:
        return
    if any(set(names) <= set(classes) and answers.get(each, names) != names for each, names in plain.items()):
        raise InputError("They may or may not follow --label-map. If they do, name their column with --served.")
