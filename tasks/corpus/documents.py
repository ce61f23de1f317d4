"""Every record becomes a document: with its text, pair or image, or with the reason why it has none."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from saliency_ops.errors import InputError
from saliency_ops.tasks.corpus.columns import Columns
from saliency_ops.tasks.corpus.files import CorpusFile, partitions
from saliency_ops.tasks.corpus.images import image_bytes, image_name
from saliency_ops.tasks.corpus.limits import long_document
from saliency_ops.tasks.corpus.nested import lookup
from saliency_ops.tasks.corpus.records import Reader, Record, as_text
from saliency_ops.tasks.corpus.selection import Filter
from saliency_ops.tasks.corpus.spans import parse_spans
from saliency_ops.tasks.corpus.timing import Timing
from saliency_ops.tasks.settings import Limits


class Document(NamedTuple):
    doc_id: str
    label: str | None  # as the file has it
    meta: dict[str, str | None]
    text: str | None = None
    text_pair: str | None = None
    rationale: list[tuple[int, int]] | None = None
    image: str | None = None  # its name
    image_bytes: bytes | None = None
    mask_bytes: bytes | None = None
    reason: str | None = None  # why it cannot be explained
    has_failed: bool = False  # it names an image that cannot be used; otherwise the reason is one to skip it


class FileRow(NamedTuple):
    number: int  # in its file, from 1
    key: bytes | None  # for a row with no id of its own, a hash of all its fields, by which `forget` tells twins apart
    document: Document


@dataclass(frozen=True)
class OpenFile:
    file: CorpusFile
    reader: Reader
    names: list[str]
    columns: Columns
    limits: Limits
    filter: Filter | None = None
    timing: Timing | None = None
    drawn: frozenset[int] | None = None  # the sample, by place among the rows that pass the filter

    def records(self) -> Iterator[tuple[int, Record]]:
        """Those that are taken, each with its number in the file."""
        passed = self.timing.apply(self._fields) if self.timing else enumerate(self._fields(), 1)
        passed = self.filter.apply(passed, self._fields) if self.filter else passed
        return passed if self.drawn is None else (each for place, each in enumerate(passed) if place in self.drawn)

    def _fields(self) -> Iterator[Record]:
        """With each nested field or partition that is needed under its own name."""
        names = [*self.columns.names(), *filter(None, self.filter.columns if self.filter else [])]
        names += [self.timing.column] if self.timing else []
        paths = [name for name in names if "." in name]
        outer = {} if self.file.members else partitions(self.file.folder)
        for record in self.reader.records(names if self.columns.id else None):  # a row's key takes every field
            if paths or outer:
                record.values = outer | {path: lookup(record.values, path) for path in paths} | record.values
            yield record

    def documents(self) -> Iterator[Document]:
        return (row.document for row in self.rows())

    def rows(self) -> Iterator[FileRow]:
        for number, record in self.records():
            made_id = record.place if self.file.members else f"{self.file.name}:{number}"
            document = Document(
                doc_id=_storable(_cell(record, self.columns.id) or made_id) or "",
                label=(_storable(_cell(record, self.columns.label)) or "").strip() or None,
                meta={asked: _storable(_cell(record, name)) for asked, name in self.columns.keep.items()},
            )
            document = (self._with_image if self.columns.image else self._with_texts)(document, record)
            if reason := record.fault or document.reason:
                document = document._replace(reason=_storable(f"{reason} ({self.file.name}, {record.place})"))
            yield FileRow(number, None if _cell(record, self.columns.id) else self._key(record), document)

    def _key(self, record: Record) -> bytes:
        """Leaves out the label, which may be corrected, and what only this command or the file's place has added."""
        if self.file.members:
            return b""
        added = {self.columns.label, *partitions(self.file.folder)}
        own = {name: value for name, value in record.values.items() if name not in added and "." not in name}
        cells = sorted(filter(None, map(as_text, own.values())))
        return hashlib.blake2b(json.dumps(cells).encode(), digest_size=8).digest()

    def _with_texts(self, document: Document, record: Record) -> Document:
        text, pair = _cell(record, self.columns.text), _cell(record, self.columns.text_pair)
        if max(len(text or ""), len(pair or "")) > (most := self.limits.max_document_size):
            return document._replace(
                reason=long_document("text" if len(text or "") > most else "second text", self.limits)
            )
        fault = self._fault(record, self.columns.text, "text") or self._fault(
            record, self.columns.text_pair, "second text"
        )
        rationale = None
        if not fault and (typed := _cell(record, self.columns.rationale)):
            rationale = parse_spans(typed, len(text or ""))
            fault = "the rationale is not a list of [start, end] spans within the text" if rationale is None else None
        return document._replace(text=_storable(text), text_pair=_storable(pair), rationale=rationale, reason=fault)

    def _fault(self, record: Record, column: str | None, noun: str) -> str | None:
        if column is None:
            return None
        if (text := _cell(record, column)) is None:
            return f"the {noun} is missing"
        if isinstance(record.values[column], list | dict):
            return f"the {noun} is a list or an object, not a string"
        if not text.strip():
            return f"the {noun} is empty"
        if _storable(text) != text:
            encoding = self.reader.form.get("encoding")
            return f"the {noun} is not valid {encoding or 'utf-8'}" + "; another may need --encoding" * bool(encoding)
        return None

    def _with_image(self, document: Document, record: Record) -> Document:
        image, mask = (name and record.values.get(name) for name in (self.columns.image, self.columns.mask))
        document = document._replace(image=_storable(image_name(image)))
        try:
            if (data := image_bytes(image, self.file.folder, "image")) is None:
                return document._replace(reason="the image is missing")
            return document._replace(image_bytes=data, mask_bytes=image_bytes(mask, self.file.folder, "mask"))
        except InputError as error:
            return document._replace(reason=str(error), has_failed=True)


def _cell(record: Record, name: str | None) -> str | None:
    return as_text(record.values.get(name)) if name else None


def _storable(text: str | None) -> str | None:
    """Parquet holds only valid Unicode, so undecodable bytes and lone surrogates are spelled out."""
    return text if text is None or text.isascii() else text.encode(errors="backslashreplace").decode()
