"""The answers that production gave: as its log has them, and as a model's classes."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.documents import FileRow
from saliency_ops.tasks.corpus.gold import Labels, read_labels
from saliency_ops.tasks.corpus.labels import parse_label_map
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.store.parts import FORGOTTEN, Row

_LOGGED = pa.schema({"part_row": pa.int32(), "answer": pa.dictionary(pa.int32(), pa.string()), "day": pa.date32()})
_HEADS_WITHOUT_CLASSES = "regression", "question-answering"


def logged_answers(read: Sequence[FileRow], stored: Sequence[Row]) -> pa.Table:
    """Of one part's rows, but for those that are forgotten."""
    rows = [
        {"part_row": row["part_row"], "answer": each.served, "day": each.day}
        for each, row in zip(read, stored, strict=True)
        if each.served and row["reason"] != FORGOTTEN
    ]
    return pa.Table.from_pylist(rows, _LOGGED)


def read_answers(
    logged: Iterable[pa.Table], reading: Reading, head: str, classes: Sequence[str]
) -> tuple[Labels, list[str]]:
    """How to read the answers, and notices. A column that does not fit is refused, or dropped if it was a guess."""
    counts = Counter[str]()
    for table in logged:
        counts.update({each["values"]: each["counts"] for each in pc.value_counts(table["answer"]).to_pylist()})
    try:
        answers, notices = _read(counts, reading, head, classes)
    except InputError as error:
        if reading.served:
            raise InputError(f"--served {reading.served} cannot be used. {error}") from None
        return Labels(), [f"The served answers are not used. {error}"]
    return answers, [f"Of the served answers: {each}" for each in notices]


def _read(counts: Counter[str], reading: Reading, head: str, classes: Sequence[str]) -> tuple[Labels, list[str]]:
    if counts and head in _HEADS_WITHOUT_CLASSES:
        raise InputError("They must be classes, and this model does not answer with a class.")
    answers, notices = read_labels(counts, head, classes, parse_label_map(reading.label_map, classes), False)
    if reading.label_map and not reading.served:
        plain, _ = read_labels(counts, head, classes, {}, is_guessed=True)
        if plain.classes and not plain.agrees_with(answers):
            raise InputError("They may or may not follow --label-map. If they do, name their column with --served.")
    return answers, notices
