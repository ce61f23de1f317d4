"""Copy a corpus's rows into the store, as parts named by their content: the one copy of the text."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field, InstanceOf

from saliency_ops.basics.buckets import Status
from saliency_ops.problems.words import UNSPACED
from saliency_ops.redaction.redactor import VERSION, Redactor, redactor_of
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.documents import Document, FileRow, OpenFile
from saliency_ops.tasks.corpus.entity_cells import counted_as
from saliency_ops.tasks.corpus.gold import OTHER_LABELS
from saliency_ops.tasks.corpus.redaction import Redaction, changed_values, originals_table, slow_digest
from saliency_ops.tasks.corpus.served import logged_answers
from saliency_ops.tasks.corpus.timing import Span
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.runtime.held import is_held
from saliency_ops.tasks.settings import Limits
from saliency_ops.tasks.store import Part, Row, Store, paths
from saliency_ops.tasks.store.forgotten import Forgotten
from saliency_ops.tasks.store.parts import blank, publish_part
from saliency_ops.tasks.store.permissions import restrict_like
from saliency_ops.tasks.store.pseudonyms import check_key, settle_key
from saliency_ops.tasks.store.screen import Screen

# Raise it when the same file would be read into other rows, so that cached readings are not trusted.
_READER_VERSION = 3
_PART_ROWS = 1 << 16
_PART_CHARACTERS = 1 << 24
_MOST_DISTINCT_LABELS = 10_000


class Staged(BaseModel):
    parts: list[Part] = []
    label_counts: Counter[str] = Counter()
    pseudonym_count: int = 0
    redacted_counts: Counter[str] = Counter()  # by kept column
    served: dict[str, InstanceOf[pa.Table]] = Field(default={}, exclude=True)  # by part: its rows' logged answers
    # By part, but not from the cache: what its placeholders stand for.
    originals: dict[str, InstanceOf[pa.Table]] = Field(default={}, exclude=True, repr=False)

    @property
    def row_count(self) -> int:
        return sum(part.row_count for part in self.parts)


@dataclass(frozen=True)
class _Copying:
    store: Store
    forgotten: Forgotten
    redaction: Redaction
    trusts_cache: bool


def stage_corpus(store: Store, corpus: Corpus, redaction: Redaction | None = None, trusts_cache: bool = True) -> Staged:
    check_key(store)
    restrict_like(store, (path for each in corpus.files for path in each.file.members or [each.file.path]))
    staged, left, forgotten = Staged(), corpus.limit, Forgotten(store)
    copying = _Copying(store, forgotten, redaction or Redaction(Redactor(), forgotten.pseudonym), trusts_cache)
    for file in corpus.sampled_files():
        if left == 0:
            break
        more = _stage_file(copying, file, left)
        staged.parts += more.parts
        staged.label_counts.update(more.label_counts)
        staged.pseudonym_count += more.pseudonym_count
        staged.redacted_counts.update(more.redacted_counts)
        staged.served |= more.served
        staged.originals |= more.originals
        left = None if left is None else left - more.row_count
    return staged


def _stage_file(copying: _Copying, source: OpenFile, limit: int | None) -> Staged:
    """A file that has not changed since it was last read is not read again."""
    store, redaction = copying.store, copying.redaction
    file, timing, status = source.file, source.timing, source.file.path.stat()
    version = status.etag if isinstance(status, Status) else [status.st_mtime_ns, status.st_ctime_ns]
    limits = source.limits.model_dump(include=set(Limits.model_fields))
    identity = [_READER_VERSION, str(file.path), file.name, file.format, status.st_size, version, source.reader.form]
    identity += [limits, *([timing.column, timing.window.timezone, timing.times.date_order] if timing else [])]
    span_path = paths.record(paths.SOURCES, f"span-{short_hash(identity)}")
    if timing and not file.members:
        timing.span = store.read_records([span_path], Span, skip_damaged=True).get(span_path)
        if timing.span and not timing.span.meets(timing.window):
            return Staged()
    if redaction.redactor:
        identity += [VERSION, asdict(redaction.redactor), redaction.has_answers, redaction.pseudonym("")]
    window = timing and [str(timing.window), timing.window.unit]
    path = paths.record(paths.SOURCES, short_hash(identity, asdict(source.columns), limit, window))
    # An image can change while its manifest stays the same, and a filter's rows with the date. No part holds answers.
    is_cached = not (source.columns.image or file.members or source.filter or source.drawn or source.columns.served)
    is_cached = is_cached and not (isinstance(file.path, Path) and is_held(file.path))  # its path never comes again
    staged = store.read_records([path], Staged, skip_damaged=True).get(path) if is_cached else None
    if staged and copying.trusts_cache and all(store.has(part.path) for part in staged.parts):
        return staged
    staged = _copy_rows(copying, source, limit)
    if timing and timing.span and not file.members:
        store.publish_record(span_path, timing.span)
    if is_cached:
        store.publish_record(path, staged)
    return staged


def _copy_rows(copying: _Copying, source: OpenFile, limit: int | None) -> Staged:
    staged, name = Staged(), source.file.name.encode(errors="backslashreplace").decode()
    store, forgotten, redaction = copying.store, copying.forgotten, copying.redaction
    whole = replace(source, filter=None, timing=None, drawn=None)

    def screen_for(form: Redaction) -> Screen:
        return Screen(store, forgotten, name, lambda: (_as_stored(form(each).row) for each in whole.rows()))

    # A row may have been forgotten in a run that redacted other things, or nothing.
    redactors = {Redactor(), *map(redactor_of, forgotten.redactions)} - {redaction.redactor} if forgotten else set()
    others = [(form, screen_for(form)) for form in (replace(redaction, redactor=each) for each in redactors)]
    screen = screen_for(redaction)
    for taken in _split(islice(source.rows(), limit)):
        redacted = list(map(redaction, taken))
        originals = originals_table(redacted)
        part = _part_of(name, staged.row_count, taken, [each.row.document for each in redacted], originals)
        place = {"part_id": part.part_id, "source": name}
        rows = screen.blanked(_placed((each.row for each in redacted), place))
        for form, other in others:
            twins = zip(rows, _placed((form(each).row for each in taken), place), strict=True)
            rows = [blank(row) if other.is_forgotten(twin) else row for row, twin in twins]
        if redaction.redactor:
            staged.originals[part.part_id] = originals
            pseudonym_count, redacted_counts = changed_values(taken, redacted)
            staged.pseudonym_count += pseudonym_count
            staged.redacted_counts.update(redacted_counts)
            if pseudonym_count:
                settle_key(store)
        publish_part(store, rows)
        staged.parts.append(part)
        if source.columns.served:
            staged.served[part.part_id] = logged_answers([each.row for each in redacted], rows)
        labels = [row["label"] for row in rows if row.get("label")]
        for label in chain.from_iterable(map(counted_as, labels)) if source.has_entities else labels:
            has_room = label in staged.label_counts or len(staged.label_counts) < _MOST_DISTINCT_LABELS
            staged.label_counts[label if has_room else OTHER_LABELS] += 1
    return staged


def _placed(rows: Iterable[FileRow], place: Row) -> list[Row]:
    return [_as_stored(each) | place | {"part_row": index} for index, each in enumerate(rows)]


def _as_stored(row: FileRow) -> Row:
    return row.document._asdict() | {
        "number": None if row.key is None else row.number,
        "key": row.key,
        "line": row.line,
    }


def _split(rows: Iterable[FileRow]) -> Iterator[list[FileRow]]:
    part, characters = [], 0
    for row in rows:
        part.append(row)
        others = row.document.doc_id, row.document.label, *row.document.meta.values()
        characters += _size(row.document) + sum(len(each or "") for each in others)
        if len(part) == _PART_ROWS or characters >= _PART_CHARACTERS:
            yield part
            part, characters = [], 0
    if part:
        yield part


def _part_of(source: str, first_row: int, read: list[FileRow], documents: list[Document], originals: pa.Table) -> Part:
    """A forgotten row still counts in the part's name, so that forgetting starts no new run."""
    digest = hashlib.sha256(json.dumps([source, first_row]).encode())
    for document in documents:
        digest.update(json.dumps(document, default=lambda data: hashlib.sha256(data).hexdigest()).encode())
    digest.update(slow_digest(originals, salt=digest.digest()))
    texts = pa.array([text for each in documents for text in (each.text, each.text_pair)], pa.large_string())
    return Part(
        part_id=digest.hexdigest()[:24],
        row_count=len(documents),
        character_count=sum(_size(each.document) for each in read),
        has_unspaced_text=bool(pc.any(pc.match_substring_regex(texts, UNSPACED)).as_py()),
    )


def _size(document: Document) -> int:
    inputs = document.text, document.text_pair, document.image_bytes, document.mask_bytes
    return sum(len(each or "") for each in inputs)
