"""Where a file has its labels: in one column, in a 0/1 column per class, or in an annotation tool's verdicts."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import by_name, fold
from saliency_ops.tasks.corpus.columns import LABEL_NAMES, find_if_present, known, matches
from saliency_ops.tasks.corpus.documents import Labelling, OpenFile
from saliency_ops.tasks.corpus.labels import as_number
from saliency_ops.tasks.corpus.places import partitions
from saliency_ops.tasks.corpus.records import Record, lookup


def with_labels(source: OpenFile, head: list[Record], classes: Sequence[str] = ()) -> OpenFile:
    """The file, told where its labels are. With the model's `classes`, columns named after them can be the labels."""
    file, reading, names = source.file, source.reader.reading, source.names
    asked = [name for each in reading.label if (name := find_if_present(each, "label", names, file.name))]
    own = [name for name in names if file.members or name not in partitions(file.folder) or name in head[0].values]
    found = _by_their_names(source, own) or _by_their_names(source, names)
    if is_unnamed := not (found or source.reader.has_names):
        found = _by_their_values(own, replace(source.columns, label=None, served=None, keep={}).names(), head)
    flags = _flag_columns(own, head) if asked or not found else []
    labelling = _annotated(asked[0] if asked else None, names, head) or _per_class(asked, flags, classes)
    fields = [*asked, *(labelling.columns if labelling else []), *(found if len(found) == 1 else [])]
    if is_unnamed:  # a kept column is not the label; `fields` must not depend on --keep, as the rows' keys do not
        found = _by_their_values(own, replace(source.columns, label=None).names(), head)
    elif source.columns.served in found:  # a log may call the model's own answer `label`
        found = _by_their_names(source, [name for name in names if name != source.columns.served])
    column, notices, reader = None, [], source.reader
    if reading.no_label or (reading.label and not asked):
        labelling = None
    elif labelling:
        reader = copy(reader)
        reader.form = reader.form | {"labels": labelling.description}
        column, notices = labelling.columns[0], [f"Reading as labels {labelling.description}."]
    elif asked:
        column = asked[0]
    elif len(found) == 1:
        column = find_if_present(found[0], "label", names, file.name)
        place = "the names of the files' folders" if file.members else f"the column {column!r}"
        notices = [f"Reading labels from {place}; --label chooses another, --no-label none."]
    elif found:
        notices = [f"Reading no labels, as they could be in {' or '.join(found)}; --label chooses."]
    elif len(flags) > 1:
        notices = [f"The 0/1 columns {', '.join(flags)} are the labels only for a model with those classes."]
    columns = replace(source.columns, label=column)
    return replace(source, reader=reader, columns=columns, labelling=labelling, label_fields=fields, notices=notices)


def _by_their_names(source: OpenFile, names: Sequence[str]) -> list[str]:
    """Columns with a label's usual name, at the top or beside a nested text."""
    parent = (source.columns.text or "").rpartition(".")[0]
    beside = known([f"{fold(parent)}.{each}" for each in LABEL_NAMES], names)
    return known(LABEL_NAMES, names) or beside or matches("answers", names if source.columns.text_pair else [])


def _by_their_values(names: Sequence[str], taken: Sequence[str], head: Sequence[Record]) -> list[str]:
    """In a file with no header, the free columns whose values repeat."""
    free = {name: {record.text(name) for record in head} - {None, ""} for name in names if name not in taken}
    return [name for name, distinct in free.items() if len(free) == 1 or 0 < len(distinct) <= len(head) // 2]


def _annotated(label: str | None, names: Sequence[str], head: Sequence[Record]) -> Labelling | None:
    """The labels of Prodigy's and Label Studio's exports. `label` is the column that was asked for."""
    answers = {record.text("answer") for record in head} - {None, ""}
    column = label or next((name for name in ("accept", "label") if name in names), None)
    if column in ("accept", "label") and answers and answers <= {"accept", "reject", "ignore"}:
        return Labelling(
            f"Prodigy's {column!r}, unless the answer rejects or ignores it",
            [column, "answer"],
            lambda record: None if record.get("answer") in ("reject", "ignore") else record.get(column),
        )
    if label in (None, "annotations") and any(_chosen(record) for record in head):
        return Labelling("the choices that most of Label Studio's annotators made", ["annotations"], _chosen)
    return None


def _chosen(record: Record) -> list[str] | None:
    votes = Counter[tuple[str, ...]]()
    for annotation in _items(record.values, "annotations"):
        choices = [str(each) for result in _items(annotation, "result") for each in _items(result, "value.choices")]
        if choices and not annotation.get("was_cancelled"):
            votes[tuple(sorted(choices))] += 1
    return next((list(choices) for choices, count in votes.items() if count > votes.total() / 2), None)


def _items(value: Any, path: str) -> list[Any]:
    return found if isinstance(value, dict) and isinstance(found := lookup(value, path), list) else []


def _flag_columns(names: Sequence[str], head: Sequence[Record]) -> list[str]:
    """Those that hold only 0 and 1, or -1 where the label is withheld."""
    flags = [name for name in names if all(_flag(record, name) in (0, 1, -1, "") for record in head)]
    return [name for name in flags if any(_flag(record, name) != "" for record in head)]


def _per_class(asked: list[str], flags: Sequence[str], classes: Sequence[str]) -> Labelling | None:
    """A 0/1 column per class: the several that were asked for, or else one for each of the model's classes."""
    columns = asked if len(asked) > 1 else [name for name in flags if by_name(name, classes)]
    if other := next((name for name in columns if name not in flags), None):
        raise InputError(f"Several --label columns must each hold 0 or 1 for one class, and {other!r} does not.")
    if len(asked) < 2 and not (len(columns) == len(classes) > 1 and set(asked) <= set(columns)):
        return None

    def read(record: Record) -> list[str] | None:
        found = {name: _flag(record, name) for name in columns}
        is_known = set(found.values()) <= {0, 1, ""} and set(found.values()) != {""}
        return [name for name in columns if found[name] == 1] if is_known else None

    return Labelling(f"a 0 or 1 in each of the columns {', '.join(columns)}", columns, read)


def _flag(record: Record, name: str) -> int | str | None:
    """A whole number, "" for an empty cell, or None for anything else."""
    text = (record.text(name) or "").strip().lower()
    return text and as_number({"yes": "1", "no": "0"}.get(text, text))
