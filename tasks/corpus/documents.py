"""Every record becomes a document: with its text, pair or image, or with the reason why it has none."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from hashlib import blake2b
from json.encoder import encode_basestring_ascii as _as_json
from typing import Any, NamedTuple

from saliency_ops.basics.buckets import BucketPath, is_url
from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import fold
from saliency_ops.problems import pictures
from saliency_ops.tasks.corpus.columns import Columns
from saliency_ops.tasks.corpus.formats.base import LONG_TEXT, CorpusFile, Reader
from saliency_ops.tasks.corpus.gold import parse_spans
from saliency_ops.tasks.corpus.places import Place, partitions
from saliency_ops.tasks.corpus.records import Record, as_text, literal, plain_text, roots
from saliency_ops.tasks.corpus.timing import Timing
from saliency_ops.tasks.corpus.where import Filter
from saliency_ops.tasks.settings import Limits

_UNIQUE = re.compile(r"\A(\D{0,8}\d){10}|\w@\w")  # ten digits are more than a date has
_folded = lru_cache(maxsize=4096)(fold)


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
    line: str | None  # with any label that is joined to it
    # These are no part of the document, so that a run keeps its id whether or not they are read.
    served: str | None = None
    day: date | None = None


class Labelling(NamedTuple):
    """How a row's label is made, where it is more than one cell."""

    description: str
    columns: list[str]
    read: Callable[[Record], Any]


class Dating(NamedTuple):
    """On which day a row was served."""

    column: str
    read: Callable[[Record], date | None]


@dataclass(frozen=True)
class OpenFile:
    """A file that has been examined, and how to read it."""

    file: CorpusFile
    reader: Reader
    names: list[str]
    columns: Columns
    limits: Limits
    filter: Filter | None = None
    timing: Timing | None = None
    drawn: frozenset[int] | None = None  # the sample, by place among the rows that pass the filter
    labelling: Labelling | None = None
    label_fields: Collection[str] = ()  # all that hold labels, whether or not they are read
    notices: Collection[str] = ()  # about its labels
    dating: Dating | None = None
    has_entities: bool = False  # its labels are in the form of entity_cells.py

    def records(self) -> Iterator[Record]:
        """The records that are in the window, pass --where and are in the sample."""
        passed = self.timing.apply(self._fields()) if self.timing else self._fields()
        passed = self.filter.apply(passed) if self.filter else passed
        return passed if self.drawn is None else (each for place, each in enumerate(passed) if place in self.drawn)

    def _fields(self) -> Iterator[Record]:
        """Every record, with its number and its partitions."""
        names = [*self.columns.names(), *filter(None, self.filter.columns if self.filter else [])]
        names += [self.timing.column] if self.timing else []
        names += [self.dating.column] if self.dating else []
        names += self.labelling.columns if self.labelling else []
        outer = {} if self.file.members else partitions(self.file.folder)
        for_key = [name for name in self.reader.columns or [] if name not in self.reader.bulky]
        for number, record in enumerate(self.reader.records([*names, *for_key]), 1):
            record.number, record.partitions = number, outer
            yield record

    def rows(self) -> Iterator[FileRow]:
        inputs = list(filter(None, [self.columns.text, self.columns.text_pair, self.columns.image]))
        left_out = {*self.label_fields, *self.reader.bulky} - {*inputs, *roots(inputs, self.reader.bulky)}
        for record in self.records():
            key = None
            if not record.text(self.columns.id):
                key = b"" if self.file.members else _key(record, left_out, inputs)
            served = _answer(record.get(self.columns.served)) if self.columns.served else None
            day = self.dating.read(record) if self.dating else None
            yield FileRow(record.number, key, self.document(record), record.line, served, day)

    def label_of(self, record: Record) -> str | None:
        return _cell(self.labelling.read(record) if self.labelling else record.get(self.columns.label))

    def document(self, record: Record) -> Document:
        made_id = record.place if self.file.members else f"{self.file.name}:{record.number}"
        meta = {asked: _storable(record.text(name)) for asked, name in self.columns.keep.items()}
        document = Document(_storable(record.text(self.columns.id) or made_id) or "", self.label_of(record), meta)
        document = (self._with_image if self.columns.image else self._with_texts)(document, record)
        if reason := record.fault or document.reason:
            document = document._replace(reason=_storable(f"{reason} ({self.file.name}, {record.place})"))
        return document

    def _with_texts(self, document: Document, record: Record) -> Document:
        first, second = record.get(self.columns.text), record.get(self.columns.text_pair)
        first = plain_text(first) if "text" in self.reader.form else first
        second = plain_text(second) if "text_pair" in self.reader.form else second
        text, pair = as_text(first), as_text(second)
        if max(len(text or ""), len(pair or "")) > (most := self.limits.max_document_size):
            noun = "text" if len(text or "") > most else "second text"
            return document._replace(reason=LONG_TEXT.format(self.limits, noun))
        fault = self._fault(first, "text") or (self._fault(second, "second text") if self.columns.text_pair else None)
        rationale = None
        if not fault and (typed := record.text(self.columns.rationale)):
            rationale = parse_spans(typed, len(text or ""))
            fault = "the rationale is not a list of [start, end] spans within the text" if rationale is None else None
        doc_id, label, meta = document[:3]  # quicker than `_replace`
        return Document(doc_id, label, meta, _storable(text), _storable(pair), rationale, reason=fault)

    def _fault(self, cell: Any, noun: str) -> str | None:
        if (text := as_text(cell)) is None:
            return f"the {noun} is missing"
        if isinstance(cell, list | dict):
            return f"the {noun} is a list or an object, not a string"
        if not text.strip():
            return f"the {noun} is empty"
        if _storable(text) != text:
            encoding = self.reader.form.get("encoding")
            return f"the {noun} is not valid " + (f"{encoding}; another may need --encoding" if encoding else "utf-8")
        return None

    def _with_image(self, document: Document, record: Record) -> Document:
        image, mask = record.get(self.columns.image), record.get(self.columns.mask)
        name = image.get("path") if isinstance(image, dict) else image
        document = document._replace(image=_storable(name) if isinstance(name, str) else None)
        try:
            if (data := _image_bytes(image, self.file.folder, "image")) is None:
                return document._replace(reason="the image is missing")
            return document._replace(image_bytes=data, mask_bytes=_image_bytes(mask, self.file.folder, "mask"))
        except InputError as error:
            return document._replace(reason=str(error), has_failed=True)


def _image_bytes(cell: Any, folder: Place, noun: str) -> bytes | None:
    """None for an empty cell. A relative path starts at the folder of the file that holds it."""
    if isinstance(cell, dict) and cell.keys() & {"bytes", "path"}:
        cell = cell.get("bytes") or cell.get("path")
    if isinstance(cell, bytes):
        return pictures.check_header(cell, noun)
    if not (typed := (as_text(cell) or "").strip()):
        return None
    if not isinstance(cell, str) or (is_url(typed) and not (isinstance(folder, BucketPath) and folder.is_near(typed))):
        raise InputError(f"the {noun} is neither a local file's path nor its bytes")
    if not isinstance(folder, BucketPath):
        return pictures.read_file(folder / typed, noun)
    path = BucketPath.at(typed, noun) if is_url(typed) else folder.follow(typed)
    if not path.is_file():
        raise InputError(f"the {noun} file does not exist")
    with path.open() as file:
        return pictures.check_header(file.read(min(path.stat().st_size, pictures.MOST_BYTES + 1)), noun)


def _key(record: Record, left_out: Collection[str], inputs: list[str]) -> bytes:
    """Two bytes hash the names of the row's fields, and eight their values. Labels may be corrected, and are left out.

    Which fields are labels can depend on the model, so `forget` compares only keys whose first two bytes agree. A
    last "!" says that a field beside the text holds a time, a long id or an address, which no other row shares.
    """
    cells = sorted(_cells(record.values, "", left_out))
    values = ", ".join([f"[{_as_json(name)}, {_as_json(cell)}]" for name, cell in cells])  # as `json.dumps` has them
    key = _hash_of_names(*[name for name, _ in cells]) + blake2b(f"[{values}]".encode(), digest_size=8).digest()
    texts = [record.text(name) or "" for name in inputs]
    for _, cell in cells:
        if cell not in texts and _UNIQUE.search(cell) and not any(text in cell for text in texts):
            return key + b"!"
    return key


@lru_cache
def _hash_of_names(*names: str) -> bytes:
    return blake2b(json.dumps(names).encode(), digest_size=2).digest()


def _cells(values: Mapping[str, Any], prefix: str, left_out: Collection[str]) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if (path := f"{prefix}{name}") in left_out:
            continue
        if isinstance(value, dict):
            yield from _cells(value, f"{path}.", left_out)
        elif text := as_text(value):
            yield _folded(path), text


def _cell(value: Any) -> str | None:
    return (_storable(as_text(value)) or "").strip() or None


def _answer(cell: Any) -> str:
    """A pipeline of transformers answers with a label and its score, by themselves or in a list."""
    value = literal(cell) if isinstance(cell, str) and cell.startswith(("{", "[{")) else cell
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return _cell(value["label"] if isinstance(value, dict) and "label" in value else cell) or ""


def _storable(text: str | None) -> str | None:
    """Parquet holds only valid Unicode, so undecodable bytes and lone surrogates are spelled out."""
    return text if text is None or text.isascii() else text.encode(errors="backslashreplace").decode()
