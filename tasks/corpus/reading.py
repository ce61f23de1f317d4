"""A corpus as documents: every record becomes one, with its text or with the reason why it has none."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from saliency_ops.errors import InputError
from saliency_ops.tasks.corpus import columns as naming
from saliency_ops.tasks.corpus.columns import Columns
from saliency_ops.tasks.corpus.delimited import DelimitedReader
from saliency_ops.tasks.corpus.files import CorpusFile, find_files
from saliency_ops.tasks.corpus.jsonl import JsonReader
from saliency_ops.tasks.corpus.parquet import ParquetReader
from saliency_ops.tasks.corpus.records import Reader, Record, as_text, fold
from saliency_ops.tasks.corpus.spans import parse_spans
from saliency_ops.tasks.settings import Reading

_HEAD_RECORDS = 1000


class Document(NamedTuple):
    doc_id: str
    text: str | None
    label: str | None  # as the file has it
    meta: dict[str, str | None]
    rationale: list[tuple[int, int]] | None
    reason: str | None  # why it cannot be explained


@dataclass(frozen=True)
class OpenFile:
    file: CorpusFile
    reader: Reader
    names: list[str]
    columns: Columns

    def documents(self) -> Iterator[Document]:
        for number, record in enumerate(self.reader.records(self.columns.names()), 1):
            yield self._document(number, record)

    def _document(self, number: int, record: Record) -> Document:
        def cell(name: str | None) -> str | None:
            return as_text(record.values.get(name)) if name else None

        text = cell(self.columns.text)
        fault = record.fault or self._fault(record.values.get(self.columns.text), text)
        rationale = None
        if not fault and (typed := cell(self.columns.rationale)):
            rationale = parse_spans(typed, len(text or ""))
            fault = "the rationale is not a list of [start, end] spans within the text" if rationale is None else None
        return Document(
            doc_id=_storable(cell(self.columns.id) or f"{self.file.name}:{number}") or "",
            text=_storable(text),
            label=(_storable(cell(self.columns.label)) or "").strip() or None,
            meta={asked: _storable(cell(name)) for asked, name in self.columns.keep.items()},
            rationale=rationale,
            reason=fault and _storable(f"{fault} ({self.file.name}, {record.place})"),
        )

    def _fault(self, value: object, text: str | None) -> str | None:
        if text is None:
            return "the text is missing"
        if isinstance(value, list | dict):
            return "the text is a list or an object, not a string"
        if not text.strip():
            return "the text is empty"
        if _storable(text) != text:
            encoding = self.reader.form.get("encoding")
            return f"the text is not valid {encoding or 'utf-8'}" + "; another may need --encoding" * bool(encoding)
        return None


@dataclass(frozen=True)
class Corpus:
    files: list[OpenFile]
    limit: int | None
    notices: list[str]

    def documents(self) -> Iterator[Document]:
        return islice(chain.from_iterable(each.documents() for each in self.files), self.limit)

    def class_names(self) -> dict[str, str]:
        """What the files themselves say that their labels' indexes mean."""
        declared = [
            each.reader.class_names(each.columns.label)
            for each in self.files
            if isinstance(each.reader, ParquetReader) and each.columns.label
        ]
        if any(names != declared[0] for names in declared):
            raise InputError("The corpus's files name their labels' indexes differently. Audit them apart.")
        return declared[0] if declared else {}

    def check_readable(self) -> None:
        if all(document.reason for document in self.documents()):
            reason = next(self.documents()).reason or ""
            hint = ' From pandas, write JSON with orient="records".' * ("an object, not" in reason)
            raise InputError(f"No row of the corpus has a text that can be read. In the first, {reason}.{hint}")


def open_corpus(reading: Reading, outside: Path | None = None) -> Corpus:
    """Find the files and their columns. What the first file's columns suggest holds for all the files."""
    if reading.label and reading.no_label:
        raise InputError("Pass --label or --no-label, not both.")
    files, notices, settled = [], [], reading
    for file in find_files(reading.corpus, outside):
        reader = _reader(file, settled)
        head = list(islice(reader.records(), _HEAD_RECORDS))
        if not head:
            notices.append(f"{file.name} has no rows.")
            continue
        names = _names(file, reader, head, settled)
        if settled.text is None:
            if isinstance(reader, DelimitedReader) and not reading.no_header and naming.looks_like_data(names):
                raise InputError(f"{file.name} seems to have no header. Pass --no-header, or if it has one, --text.")
            settled = settled.model_copy(update={"text": naming.guess_text(names, head, file.name)})
            notices.append(f"Reading the text from the column {settled.text!r}; --text chooses another.")
        label = reading.label
        if not label and not reading.no_label and (label := naming.guess_label(names)):
            notices.append(f"Reading labels from the column {label!r}; --label chooses another, --no-label none.")
        if "header" in reader.form:
            notices.append(f"The header of {file.name} is on {reader.form['header']}; what is above it is not read.")
        if not reading.text and not naming.matches(settled.text or "", names):
            raise InputError(f"{file.name} has no column {settled.text!r}, which holds the text in the earlier files.")
        files.append(OpenFile(file, reader, names, _columns(settled, label, names, file.name)))
    if not files:
        raise InputError(f"The corpus has no rows: {', '.join(reading.corpus)}.")
    return Corpus(files, reading.limit, list(dict.fromkeys(notices)))


def _reader(file: CorpusFile, reading: Reading) -> Reader:
    if file.format == "parquet":
        return ParquetReader(file)
    encoding = file.encoding(reading.encoding)
    if file.format == "jsonl":
        return JsonReader(file, encoding)
    text_names = [fold(reading.text)] if reading.text else naming.TEXT_NAMES
    return DelimitedReader(file, encoding, text_names, has_header=not reading.no_header)


def _names(file: CorpusFile, reader: Reader, head: list[Record], reading: Reading) -> list[str]:
    names = reader.columns
    if names is None:
        names = list(dict.fromkeys(name for record in head for name in record.values))
        asked = filter(None, [reading.text, reading.label, reading.id, reading.rationale, *reading.keep])
        if not all(naming.matches(each, names) for each in asked):  # a sparse field may first appear further down
            names = list(dict.fromkeys(name for record in reader.records() for name in record.values))
    if not names:
        cause = f"{head[0].place} is {head[0].fault}" if head[0].fault else "it names no columns"
        raise InputError(f"{file.name} cannot be read as {file.format}: {cause}.")
    return names


def _columns(reading: Reading, label: str | None, names: list[str], file: str) -> Columns:
    assert reading.text is not None
    return Columns(
        text=naming.find_column(reading.text, "--text", names, file),
        label=label and naming.find_column(label, "--label", names, file),
        id=reading.id and naming.find_column(reading.id, "--id", names, file),
        rationale=reading.rationale and naming.find_column(reading.rationale, "--rationale", names, file),
        keep={asked: naming.find_column(asked, "--keep", names, file) for asked in sorted(reading.keep)},
    )


def _storable(text: str | None) -> str | None:
    """Parquet holds only valid Unicode, so undecodable bytes and lone surrogates are spelled out."""
    return text if text is None or text.isascii() else text.encode(errors="backslashreplace").decode()
