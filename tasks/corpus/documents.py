"""Every record becomes a document: with its text, pair or image, or with the reason why it has none."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus.columns import Columns
from saliency_ops.tasks.corpus.exports import Labelling, plain_text
from saliency_ops.tasks.corpus.files import CorpusFile, partitions
from saliency_ops.tasks.corpus.gold import parse_spans
from saliency_ops.tasks.corpus.images import image_bytes, image_name
from saliency_ops.tasks.corpus.limits import long_document
from saliency_ops.tasks.corpus.nested import lookup, roots
from saliency_ops.tasks.corpus.records import Reader, Record, as_text
from saliency_ops.tasks.corpus.selection import Filter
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
    labelling: Labelling | None = None  # where the label is more than the cell in `columns.label`
    label_fields: Collection[str] = ()  # all that hold labels, whether or not they are read

    def records(self) -> Iterator[Record]:
        """Those that are taken."""
        passed = self.timing.apply(self._fields) if self.timing else self._fields()
        passed = self.filter.apply(passed, self._fields) if self.filter else passed
        return passed if self.drawn is None else (each for place, each in enumerate(passed) if place in self.drawn)

    def _fields(self) -> Iterator[Record]:
        """With each nested field or partition that is needed under its own name."""
        names = [*self.columns.names(), *filter(None, self.filter.columns if self.filter else [])]
        names += [self.timing.column] if self.timing else []
        names += self.labelling.columns if self.labelling else []
        paths = [name for name in names if "." in name]
        outer = {} if self.file.members else partitions(self.file.folder)
        for_key = [name for name in self.reader.columns or [] if name not in self.reader.bulky]
        for number, record in enumerate(self.reader.records([*names, *for_key]), 1):
            record.number, record.added = number, outer | {path: lookup(record.values, path) for path in paths}
            yield record

    def documents(self) -> Iterator[Document]:
        return map(self._document, self.records())

    def rows(self) -> Iterator[FileRow]:
        inputs = list(filter(None, [self.columns.text, self.columns.text_pair, self.columns.image]))
        left_out = {*self.label_fields, *self.reader.bulky} - {*inputs, *roots(inputs, self.reader.bulky)}
        for record in self.records():
            key = None if record.text(self.columns.id) else b"" if self.file.members else _key(record, left_out)
            yield FileRow(record.number, key, self._document(record))

    def label_of(self, record: Record) -> str | None:
        label = self.labelling.read(record.values) if self.labelling else record.get(self.columns.label)
        return (_storable(as_text(label)) or "").strip() or None

    def _document(self, record: Record) -> Document:
        made_id = record.place if self.file.members else f"{self.file.name}:{record.number}"
        document = Document(
            doc_id=_storable(record.text(self.columns.id) or made_id) or "",
            label=self.label_of(record),
            meta={asked: _storable(record.text(name)) for asked, name in self.columns.keep.items()},
        )
        document = (self._with_image if self.columns.image else self._with_texts)(document, record)
        if reason := record.fault or document.reason:
            document = document._replace(reason=_storable(f"{reason} ({self.file.name}, {record.place})"))
        return document

    def _with_texts(self, document: Document, record: Record) -> Document:
        first, second = (
            plain_text(record.get(name)) if part in self.reader.form else record.get(name)
            for part, name in (("text", self.columns.text), ("text_pair", self.columns.text_pair))
        )
        text, pair = as_text(first), as_text(second)
        if max(len(text or ""), len(pair or "")) > (most := self.limits.max_document_size):
            noun = "text" if len(text or "") > most else "second text"
            return document._replace(reason=long_document(noun, self.limits))
        fault = self._fault(first, "text") or (self._fault(second, "second text") if self.columns.text_pair else None)
        rationale = None
        if not fault and (typed := record.text(self.columns.rationale)):
            rationale = parse_spans(typed, len(text or ""))
            fault = "the rationale is not a list of [start, end] spans within the text" if rationale is None else None
        return document._replace(text=_storable(text), text_pair=_storable(pair), rationale=rationale, reason=fault)

    def _fault(self, cell: Any, noun: str) -> str | None:
        if (text := as_text(cell)) is None:
            return f"the {noun} is missing"
        if isinstance(cell, list | dict):
            return f"the {noun} is a list or an object, not a string"
        if not text.strip():
            return f"the {noun} is empty"
        if _storable(text) != text:
            encoding = self.reader.form.get("encoding")
            return f"the {noun} is not valid {encoding or 'utf-8'}" + "; another may need --encoding" * bool(encoding)
        return None

    def _with_image(self, document: Document, record: Record) -> Document:
        image, mask = record.get(self.columns.image), record.get(self.columns.mask)
        document = document._replace(image=_storable(image_name(image)))
        try:
            if (data := image_bytes(image, self.file.folder, "image")) is None:
                return document._replace(reason="the image is missing")
            return document._replace(image_bytes=data, mask_bytes=image_bytes(mask, self.file.folder, "mask"))
        except InputError as error:
            return document._replace(reason=str(error), has_failed=True)


def _key(record: Record, left_out: Collection[str]) -> bytes:
    """Hashes of the names of the row's own fields, and of their values. Labels may be corrected, and are left out."""
    cells = sorted(_cells(record.values, "", left_out))
    return _digest([name for name, _ in cells], 2) + _digest(cells, 8)


def _digest(value: object, size: int) -> bytes:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=size).digest()


def _cells(values: Mapping[str, Any], prefix: str, left_out: Collection[str]) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if (path := f"{prefix}{name}") in left_out:
            continue
        if isinstance(value, dict):
            yield from _cells(value, f"{path}.", left_out)
        elif text := as_text(value):
            yield fold(path), text


def _storable(text: str | None) -> str | None:
    """Parquet holds only valid Unicode, so undecodable bytes and lone surrogates are spelled out."""
    return text if text is None or text.isascii() else text.encode(errors="backslashreplace").decode()
