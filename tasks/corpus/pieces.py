"""Read a file as pieces: stretches of its rows as the store may hold them, each named by its content."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops.problems.words import UNSPACED
from saliency_ops.redaction.redactor import Redactor, redactor_of
from saliency_ops.tasks.corpus.documents import Document, FileRow, OpenFile
from saliency_ops.tasks.corpus.entity_cells import counted_as
from saliency_ops.tasks.corpus.gold import OTHER_LABELS
from saliency_ops.tasks.corpus.redaction import RedactedRow, Redaction, changed_values, slow_digest
from saliency_ops.tasks.store import Part, Row, Store
from saliency_ops.tasks.store.forgotten import Forgotten
from saliency_ops.tasks.store.parts import blank
from saliency_ops.tasks.store.pseudonyms import settle_key
from saliency_ops.tasks.store.screen import Screen

# Where a file is cut, and how a piece is hashed, must never change, or stored runs would lose their ids.
MOST_ROWS, MOST_CHARACTERS = 1 << 16, 1 << 24
_AS_JSON = json.JSONEncoder(default=lambda data: hashlib.sha256(data).hexdigest(), check_circular=False).encode
_MOST_DISTINCT_LABELS = 10_000  # in one file


@dataclass(frozen=True)
class Piece:
    part: Part  # the piece, if it is stored by itself
    size: int  # in characters, with its ids, labels and kept columns
    read: list[RedactedRow]
    rows: list[Row]  # those that are forgotten are blank
    label_counts: Mapping[str, int]
    pseudonym_count: int
    redacted_counts: Mapping[str, int]

    @classmethod
    def blank(cls, piece_id: str, row_count: int) -> "Piece":
        """One whose rows are all forgotten needs no file."""
        part = Part(part_id=piece_id, row_count=row_count, character_count=0)
        rows = [blank({"part_id": piece_id, "part_row": row}) for row in range(row_count)]
        return cls(part, 0, [RedactedRow(FileRow(0, None, Document("", None, {}), None))] * row_count, rows, {}, 0, {})


@dataclass(frozen=True)
class Copier:
    """What decides how a row is stored."""

    store: Store
    forgotten: Forgotten
    redaction: Redaction

    def pieces(self, sources: Iterable[OpenFile], limit: int | None) -> Iterator[Piece]:
        for source in sources:
            for piece in self._of_file(source, limit) if limit != 0 else ():
                limit = limit and limit - piece.part.row_count
                yield piece

    def _of_file(self, source: OpenFile, limit: int | None) -> Iterator[Piece]:
        store, forgotten, redaction = self.store, self.forgotten, self.redaction
        name, first_row, labels = source.file.name.encode(errors="backslashreplace").decode(), 0, set[str]()

        def all_rows(form: Redaction) -> Iterator[Row]:
            whole = replace(source, filter=None, timing=None, drawn=None)
            return _placed((form(each).row for each in whole.rows()), "", name)

        def screen_for(form: Redaction) -> Screen:
            return Screen(store, forgotten, name, lambda: all_rows(form))

        # A row may have been forgotten in a run that redacted other things, or nothing.
        redactors = {Redactor(), *map(redactor_of, forgotten.redactions)} - {redaction.redactor} if forgotten else ()
        others = [(form, screen_for(form)) for form in (replace(redaction, redactor=each) for each in redactors)]
        screen = screen_for(redaction)
        for taken, size in _split(islice(source.rows(), limit)):
            read = list(map(redaction, taken))
            part = _part_of(name, first_row, taken, read)
            rows = screen.blanked(list(_placed((each.row for each in read), part.part_id, name)))
            for form, other in others:
                twins = zip(rows, _placed((form(each).row for each in taken), part.part_id, name), strict=True)
                rows = [blank(row) if other.is_forgotten(twin) else row for row, twin in twins]
            changes = changed_values(taken, read) if redaction.redactor else (0, Counter[str]())
            if changes[0]:
                settle_key(store)
            yield Piece(part, size, read, rows, _label_counts(rows, source.has_entities, labels), *changes)
            first_row += part.row_count


def has_unspaced_text(read: Iterable[RedactedRow]) -> bool:
    texts = (text for each in read for text in (each.row.document.text, each.row.document.text_pair))
    others = [text for text in texts if text and not text.isascii()]
    return bool(others and pc.any(pc.match_substring_regex(pa.array(others, pa.large_string()), UNSPACED)).as_py())


def _label_counts(rows: list[Row], has_entities: bool, seen: set[str]) -> Counter[str]:
    """`seen` gathers the labels of the rows' file."""
    labels, counts = [row["label"] for row in rows if row.get("label")], Counter[str]()
    for label, count in Counter(chain.from_iterable(map(counted_as, labels)) if has_entities else labels).items():
        seen.add(name := label if label in seen or len(seen) < _MOST_DISTINCT_LABELS else OTHER_LABELS)
        counts[name] += count
    return counts


def _placed(rows: Iterable[FileRow], part_id: str, source: str) -> Iterator[Row]:
    for index, row in enumerate(rows):
        yield dict(
            zip(Document._fields, row.document, strict=False),
            number=None if row.key is None else row.number,
            key=row.key,
            line=row.line,
            part_id=part_id,
            part_row=index,
            source=source,
        )


def _split(rows: Iterable[FileRow]) -> Iterator[tuple[list[FileRow], int]]:
    taken, size = [], 0
    for row in rows:
        taken.append(row)
        document = row.document
        size += _size(document) + len(document.doc_id) + len(document.label or "")
        size += sum(len(each or "") for each in document.meta.values()) if document.meta else 0
        if len(taken) == MOST_ROWS or size >= MOST_CHARACTERS:
            yield taken, size
            taken, size = [], 0
    if taken:
        yield taken, size


def _part_of(source: str, first_row: int, real: list[FileRow], read: list[RedactedRow]) -> Part:
    """A forgotten row still counts in the name, so that forgetting starts no new run."""
    digest = hashlib.sha256(json.dumps([source, first_row]).encode())
    for each in read:
        digest.update(_AS_JSON(each.row.document).encode())
    digest.update(slow_digest(read, salt=digest.digest()))
    return Part(
        part_id=digest.hexdigest()[:24],
        row_count=len(read),
        character_count=sum(_size(each.document) for each in real),
    )


def _size(document: Document) -> int:
    texts = len(document.text or "") + len(document.text_pair or "")
    return texts + len(document.image_bytes or b"") + len(document.mask_bytes or b"")
