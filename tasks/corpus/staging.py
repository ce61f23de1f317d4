"""Copy a corpus's rows into the store, as parts named by their content: the one copy of the text."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.documents import Document, OpenFile
from saliency_ops.tasks.corpus.gold import OTHER_LABELS
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.settings import Limits
from saliency_ops.tasks.store import schemas
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.publish import publish_table, publish_text
from saliency_ops.tasks.store.records import read_record

# Raise it when the same file would be read into other rows, so that cached readings are not trusted.
_READER_VERSION = 1
_PART_ROWS = 1 << 16
_PART_CHARACTERS = 1 << 24
_GROUP_ROWS = 1024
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
    staged, left = Staged(), corpus.limit
    for file in corpus.sampled_files():
        if left == 0:
            break
        more = _stage_file(store, file, left)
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
            with pq.ParquetFile(store.root / store.part(part.part_id)) as file:
                table = file.read_row_groups(sorted({row // _GROUP_ROWS for row in wanted}))
            found += table.filter(pc.field("part_row").isin(wanted)).to_pylist()
        first += part.row_count
    return found


def _stage_file(store: Store, source: OpenFile, limit: int | None) -> Staged:
    file, status = source.file, source.file.path.stat()
    identity = [str(file.path), file.name, file.format, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    limits = source.limits.model_dump(include=set(Limits.model_fields))
    key = short_hash(_READER_VERSION, identity, source.reader.form, asdict(source.columns), limits, limit)
    cached = store.root / "sources" / f"{key}.json"
    # An image can change while its manifest stays the same, and a filter's rows with the date.
    is_cached = not (source.columns.image or file.members or source.filter or source.drawn)
    if is_cached and cached.exists():
        staged = read_record(cached, Staged)
        if all((store.root / store.part(part.part_id)).exists() for part in staged.parts):
            return staged
    staged = Staged()
    for documents in _split(islice(source.documents(), limit)):
        staged.parts.append(_publish_part(store, file.name, staged.row_count, documents))
        for label in filter(None, (document.label for document in documents)):
            has_room = label in staged.label_counts or len(staged.label_counts) < _MOST_DISTINCT_LABELS
            staged.label_counts[label if has_room else OTHER_LABELS] += 1
    if is_cached:
        publish_text(cached, staged.model_dump_json())
    return staged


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


def _publish_part(store: Store, source: str, first_row: int, documents: list[Document]) -> Part:
    source = source.encode(errors="backslashreplace").decode()
    digest = hashlib.sha256(json.dumps([source, first_row]).encode())
    for document in documents:
        digest.update(json.dumps(document, default=lambda data: hashlib.sha256(data).hexdigest()).encode())
    part_id, count = digest.hexdigest()[:24], len(documents)
    columns = dict(zip(Document._fields, zip(*documents, strict=True), strict=True))
    columns |= {"part_id": (part_id,) * count, "part_row": tuple(range(count)), "source": (source,) * count}
    publish_table(store.root / store.part(part_id), pa.table(columns, schemas.CORPUS), row_group_size=_GROUP_ROWS)
    return Part(part_id=part_id, row_count=count, character_count=sum(map(_size, documents)))


def _size(document: Document) -> int:
    return sum(
        len(each or "") for each in (document.text, document.text_pair, document.image_bytes, document.mask_bytes)
    )
