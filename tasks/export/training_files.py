"""New rows in the shape of the training file's own, so that they can be appended to it."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.documents import OpenFile
from saliency_ops.tasks.corpus.formats.delimited import DelimitedReader, Dialect
from saliency_ops.tasks.corpus.formats.tables import TableReader
from saliency_ops.tasks.corpus.records import roots
from saliency_ops.tasks.export.artefacts import Texts
from saliency_ops.tasks.export.census import TrainingRow
from saliency_ops.tasks.export.files import Layout, Row


def layout_like(file: OpenFile, out: Path) -> Layout:
    """The file's columns. If `out` has its format, also its delimiter, quotes and encoding, or its types."""
    reader, ending = file.reader, out.suffix.lower()
    own = reader.header.names if isinstance(reader, TableReader) else reader.columns
    names = list(own or dict.fromkeys(name for record in reader.head() for name in record.values))
    unread = set(reader.bulky) - set(roots(file.columns.names(), reader.bulky))  # such as embeddings of the old text
    names = [name for name in names if name not in unread]
    names += [label] if (label := file.columns.label) and "." not in label and label not in names else []
    dialect = Dialect("tab" if ending == ".tsv" else "comma", "doubled")
    if isinstance(reader, DelimitedReader) and ending == f".{file.file.format}":
        dialect = Dialect(reader.form["delimiter"].split()[0], reader.form["quotes"])
        line_end = "\r\n" if (next(file.file.lines()) or "").endswith("\r\n") else "\n"
        return Layout(names, dialect, file.file.encoding, line_end, reader.has_names)
    if file.file.format == "parquet":
        with file.file.open_bytes() as stream:
            schema = pq.read_schema(stream)
        if set(names) <= set(schema.names):
            return Layout(names, dialect, schema=pa.schema(map(schema.field, names), schema.metadata))
    return Layout(names, dialect)


def new_row(source: TrainingRow, texts: Texts, number: int, first: OpenFile) -> Row:
    """A copy of the row with other texts, under the names that the corpus's first file gives its columns."""
    values, columns = deepcopy(source.record.values), source.file.columns
    for part, text in zip(("text", "text_pair"), texts, strict=False):
        if part in source.file.reader.form or not _replace(values, getattr(columns, part), text):
            raise InputError(
                f"The text of {source.file.file.name}, {source.record.place}, is made from a chat or a list, into which"
                " no cue can be put. Export from a file that has each text as one string."
            )
    if columns.label and columns.label in source.record.partitions:
        values.setdefault(columns.label, source.record.get(columns.label))
    if columns.id and isinstance(doc_id := source.record.get(columns.id), str):
        _replace(values, columns.id, f"{doc_id}-counterexample-{number}")
    if columns.rationale in values:  # its offsets no longer fit
        values[columns.rationale] = None
    names = {getattr(columns, part): getattr(first.columns, part) for part in ("text", "text_pair", "label")}
    return {names.get(name) or name: value for name, value in values.items()}


def _replace(values: Any, path: str, text: str) -> bool:
    """Put the text in place of the string at a dotted path. Returns whether there was one."""
    items = values.items() if isinstance(values, dict) else enumerate(values) if isinstance(values, list) else ()
    for key, value in items:
        if path == str(key) and not isinstance(value, list | dict):
            values[key] = text
            return True
        if path.startswith(f"{key}.") and _replace(value, path.removeprefix(f"{key}."), text):
            return True
    return False
