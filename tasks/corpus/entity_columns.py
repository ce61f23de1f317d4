"""Where a file has its labelled entities. Only a token classifier looks for them, and `inspect`, which has no model."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus.columns import matches
from saliency_ops.tasks.corpus.documents import Labelling, OpenFile
from saliency_ops.tasks.corpus.entity_cells import FAULTS, Unreadable, read_entities, stored_form
from saliency_ops.tasks.corpus.labels import as_number, is_missing, split_label_map
from saliency_ops.tasks.corpus.records import Record, as_list, as_text, lookup, plain_text

# The first that holds entities wins.
_NAMES = ("ner_tags", "ner", "ner_labels", "entities", "spans", "annotations", "label", "labels", "bio_tags", "tags")


def with_entities(source: OpenFile, head: Sequence[Record], tags: Sequence[str] | None) -> OpenFile:
    """The file, told where its entities are. Without a model's `tags`, a file that shows none is left alone."""
    reading = source.reader.reading
    if reading.no_label or source.columns.image:
        return source
    if tags and len(reading.label) > 1:
        raise InputError("A token classifier's labels are in one column. Pass --label once.")
    columns = [name for each in reading.label or _NAMES for name in matches(each, source.names)]
    for column in columns:
        meanings, origin = _meanings(source, column, tags)
        labelling = _labelling(source, column, meanings)
        labels = [label for record in head if (label := labelling.read(record)) is not None]
        is_readable = sum(label not in FAULTS for label in labels) > len(labels) / 2
        has_lists = any(_is_listed(record.get(column)) for record in head)
        if (tags and reading.label) or (is_readable and has_lists and (tags or _shows_entities(column, labels, head))):
            notices = [f"Reading entities from the column {column!r}; --label chooses another, --no-label none."]
            notices = notices * (not reading.label) + [origin] * any(_has_numbers(each.get(column)) for each in head)
            reader = copy(source.reader)
            reader.form = reader.form | {"labels": labelling.description}
            return replace(
                source,
                reader=reader,
                columns=replace(source.columns, label=column),
                labelling=labelling,
                label_fields=[*source.label_fields, column],
                notices=notices,
                has_entities=True,
            )
    if not tags:
        return source
    notices = [
        f"Reading no labels, as {each!r} holds no entities; with --label, the audit says why." for each in columns
    ]
    return replace(source, columns=replace(source.columns, label=None), labelling=None, notices=notices[:1])


def _meanings(source: OpenFile, column: str, tags: Sequence[str] | None) -> tuple[dict[int, str] | None, str]:
    """The tag for which each number stands, and a notice of that."""
    declared = {int(key): name for key, name in (source.reader.class_names or {}).get(column, {}).items()}
    typed = split_label_map(source.reader.reading.label_map).items()
    told = {number: tag or "O" for label, tag in typed if (number := as_number(label)) is not None}
    if not (meanings := (declared or dict(enumerate(tags or ()))) | told):
        return (
            None,
            "Its tags are numbers, which an audit reads as the model's own; --label-map 1=B-PER says otherwise.",
        )
    listed = ", ".join(f"{number} is {tag}" for number, tag in sorted(meanings.items())[:9])
    whose = "the file's" if declared else "--label-map's" if meanings == told else "the model's own"
    advice = "" if declared or told else " If they are another model's, say what each is, as in --label-map 1=B-PER."
    return meanings, f"Reading numbers as {whose} tags: {listed}{', …' * (len(meanings) > 9)}.{advice}"


def _labelling(source: OpenFile, column: str, meanings: Mapping[int, str] | None) -> Labelling:
    text_column = source.columns.text
    beside = [name for each in ("tokens", "words") for name in matches(each, source.names)][:1]
    is_prodigy = column == "spans" and "answer" in source.names

    def read(record: Record) -> str | None:
        cell, given = record.get(column), record.get(text_column)
        if is_prodigy:  # it leaves out `spans` where there is none
            cell = None if record.get("answer") in ("reject", "ignore") else cell or []
        cell = _of_label_studio(cell) if fold(column) == "annotations" else cell
        text = as_text(plain_text(given) if "text" in source.reader.form else given)
        if not text or (not isinstance(cell, list | dict) and is_missing((as_text(cell) or "").strip())):
            return None
        lists = (as_list(each) for each in (given, *map(record.get, beside)))
        tokens = next(
            (each for each in lists if isinstance(each, list) and all(isinstance(t, str) for t in each)), None
        )
        try:
            entities = read_entities(cell, text, tokens or text.split(), meanings)
        except Unreadable as error:
            return str(error)
        return None if entities is None else stored_form(entities)

    # A file is read again when its description changes, so that says what the numbers mean.
    numbers = f" (as numbers: {' '.join(f'{key}={tag}' for key, tag in sorted(meanings.items()))})" if meanings else ""
    return Labelling(f"entities{numbers}", [column, *beside, *["answer"] * is_prodigy], read)


def _of_label_studio(cell: Any) -> Any:
    """The spans of the last annotation that was not cancelled. Any other cell stays as it is."""
    if not (isinstance(cell, list) and all(isinstance(each, dict) and "result" in each for each in cell)):
        return cell
    kept = [each["result"] for each in cell if isinstance(each["result"], list) and not each.get("was_cancelled")]
    return [each for each in kept[-1] if isinstance(each, dict) and lookup(each, "value.labels")] if kept else None


def _is_listed(cell: Any) -> bool:
    """A class's name would pass for the one tag of a text of one word."""
    return isinstance(cell, list | dict) or (isinstance(cell, str) and any(each in cell for each in "[ ,"))


def _has_numbers(cell: Any) -> bool:
    return (
        _is_listed(cell) and bool(set(text := as_text(cell) or "") <= set("0123456789-.,;|'\" []\n")) and text != "[]"
    )


def _shows_entities(column: str, labels: Sequence[str], head: Sequence[Record]) -> bool:
    """With no model to say so. Numbers might as well be a 0 or 1 for each class."""
    is_plain = "ner" in fold(column) or not any(_has_numbers(record.get(column)) for record in head)
    return is_plain and any(label.startswith("[[") for label in labels)
