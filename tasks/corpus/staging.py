"""Copy a corpus's rows into the store, as parts named by their content: the one copy of the text."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from saliency_ops.s3 import Status
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.documents import Document, OpenFile
from saliency_ops.tasks.corpus.gold import OTHER_LABELS
from saliency_ops.tasks.corpus.timing import Span
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.settings import Limits
from saliency_ops.tasks.store import schemas
from saliency_ops.tasks.store.layout import Damaged, Store
from saliency_ops.tasks.store.tombstones import Tombstones, blank

M = TypeVar("M", bound=BaseModel)

# Raise it when the same file would be read into other rows, so that cached readings are not trusted.
_READER_VERSION = 1
_PART_ROWS = 1 << 16
_PART_CHARACTERS = 1 << 24
GROUP_ROWS = 1024
_MOST_DISTINCT_LABELS = 10_000


class Part(BaseModel):
    part_id: str
    row_count: int
    character_count: int  # or the images' bytes


class Staged(BaseModel):
    parts: list[Part] = []
    label_counts: Counter[str] = Counter()

    @property
    def row_count(self) -> int:
        return sum(part.row_count for part in self.parts)


def stage_corpus(store: Store, corpus: Corpus) -> Staged:
    staged, left, tombstones = Staged(), corpus.limit, Tombstones.of(store)
    for file in corpus.sampled_files():
        if left == 0:
            break
        more = _stage_file(store, file, left, tombstones)
        staged.parts += more.parts
        staged.label_counts.update(more.label_counts)
        left = None if left is None else left - more.row_count
    return staged


def read_rows(store: Store, parts: Sequence[Part], rows: Sequence[int]) -> list[dict[str, Any]]:
    """The staged rows at these ascending indexes of the run. Only the row groups that hold them are read."""
    found, first = [], 0
    for part in parts:
        if first <= rows[-1] and rows[0] < first + part.row_count:
            wanted = [row - first for row in rows if first <= row < first + part.row_count]
            path = store.part(part.part_id)
            with store.backend.open(path) as stream, store.decoding(path):
                file = pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
                table = file.read_row_groups(sorted({row // GROUP_ROWS for row in wanted}))
            found += table.filter(pc.field("part_row").isin(wanted)).to_pylist()
        first += part.row_count
    return found


def _stage_file(store: Store, source: OpenFile, limit: int | None, tombstones: Tombstones) -> Staged:
    file, timing, status = source.file, source.timing, source.file.path.stat()
    version = status.etag if isinstance(status, Status) else [status.st_mtime_ns, status.st_ctime_ns]
    limits = source.limits.model_dump(include=set(Limits.model_fields))
    identity = [_READER_VERSION, str(file.path), file.name, file.format, status.st_size, version, source.reader.form]
    identity += [limits, *([timing.column, timing.window.timezone, timing.times.date_order] if timing else [])]
    span_path = f"sources/span-{short_hash(identity)}.json"
    if timing and not file.members:
        timing.span = _cached(store, span_path, Span)
        if timing.span and not timing.span.meets(timing.window):
            return Staged()
    window = timing and [str(timing.window), timing.window.unit]
    path = f"sources/{short_hash(identity, asdict(source.columns), limit, window)}.json"
    # An image can change while its manifest stays the same, and a filter's rows with the date.
    is_cached = not (source.columns.image or file.members or source.filter or source.drawn)
    staged = _cached(store, path, Staged) if is_cached else None
    if staged and all(store.has(store.part(part.part_id)) for part in staged.parts):
        return staged
    staged = Staged()
    for documents in _split(islice(source.documents(), limit)):
        part, labels = _publish_part(store, file.name, staged.row_count, documents, tombstones)
        staged.parts.append(part)
        for label in labels:
            has_room = label in staged.label_counts or len(staged.label_counts) < _MOST_DISTINCT_LABELS
            staged.label_counts[label if has_room else OTHER_LABELS] += 1
    if timing and timing.span and not file.members:
        store.publish_record(span_path, timing.span)
    if is_cached:
        store.publish_record(path, staged)
    return staged


def _cached(store: Store, path: str, kind: type[M]) -> M | None:
    try:
        return store.read_record(path, kind)
    except (FileNotFoundError, Damaged):
        return None


def _split(documents: Iterable[Document]) -> Iterator[list[Document]]:
    part, characters = [], 0
    for document in documents:
        part.append(document)
        characters += _size(document) + sum(
            len(each or "") for each in (document.doc_id, document.label, *document.meta.values())
        )
        if len(part) == _PART_ROWS or characters >= _PART_CHARACTERS:
            yield part
            part, characters = [], 0
    if part:
        yield part


def _publish_part(
    store: Store, source: str, first_row: int, documents: list[Document], tombstones: Tombstones
) -> tuple[Part, list[str]]:
    """With its labels. A forgotten row still counts in the part's name, so that forgetting starts no new run."""
    source = source.encode(errors="backslashreplace").decode()
    digest = hashlib.sha256(json.dumps([source, first_row]).encode())
    for document in documents:
        digest.update(json.dumps(document, default=lambda data: hashlib.sha256(data).hexdigest()).encode())
    part_id, count = digest.hexdigest()[:24], len(documents)
    columns = dict(zip(Document._fields, zip(*documents, strict=True), strict=True))
    columns |= {"part_id": (part_id,) * count, "part_row": tuple(range(count)), "source": (source,) * count}
    table = pa.table(columns, schemas.CORPUS)
    if tombstones.marks:
        rows = [blank(row) if tombstones.covers(row) else row for row in table.to_pylist()]
        table = pa.Table.from_pylist(rows, schemas.CORPUS)
    store.publish_table(store.part(part_id), table, row_group_size=GROUP_ROWS)
    part = Part(part_id=part_id, row_count=count, character_count=sum(map(_size, documents)))
    return part, list(filter(None, table["label"].to_pylist()))


def _size(document: Document) -> int:
    return sum(
        len(each or "") for each in (document.text, document.text_pair, document.image_bytes, document.mask_bytes)
    )
