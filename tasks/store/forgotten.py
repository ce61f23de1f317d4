"""The record of what has been forgotten, so that no later audit brings it back. It holds only salted hashes."""

import hashlib
import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.marks import Mark, Print, Rows, hashed_names, unpacked
from saliency_ops.tasks.store.parts import FORGOTTEN, Row, by_file
from saliency_ops.tasks.store.pseudonyms import Pseudonyms
from saliency_ops.tasks.store.store import Store

_LONG_TEXT = 50  # characters
_LONGEST_ROWS = 2  # with the last row, they are a file's landmarks


class Erasure(BaseModel):
    """What one `saliency forget` was asked to erase."""

    marks: list[str] = []  # of ids. The first release also marked a file's name and text together.
    row_marks: list[Mark] = []
    redactions: list[list[str]] = []  # the kinds and patterns by which the marked rows had been redacted
    rows: dict[str, list[int]] = {}  # by part and by piece. Those are named by their content, so these are exact.
    run_rows: dict[str, list[int]] = {}  # the same rows by run, for the views to hide until they are erased


class Forgotten:
    """All of a store's erasures."""

    def __init__(self, store: Store) -> None:
        self._salt = str(store.marker().get("id")) if store.exists() else ""
        # In this order, because a finished erasure moves from the first folder to the second.
        erasures = [each for top in (paths.ERASING, paths.FORGOTTEN) for each in read_erasures(store, top).values()]
        self.pseudonym = Pseudonyms(store)
        self.redactions = {tuple(entries) for each in erasures for entries in each.redactions}
        self._marks, self.places = set[str](), defaultdict[str, set[int]](set)  # the places are by part and piece
        self._row_marks = defaultdict[str, list[Mark]](list)  # by each of their own hashes
        for erasure in erasures:
            self._marks.update(erasure.marks)
            for part_id, rows in erasure.rows.items():
                self.places[part_id].update(rows)
            for mark in erasure.row_marks:
                for name in mark.own.hashes:
                    self._row_marks[name].append(mark)

    def __bool__(self) -> bool:
        return bool(self._marks or self.places)

    def digest(self, *facts: object) -> str:
        return hashlib.sha256(json.dumps([self._salt, *facts]).encode()).hexdigest()[:32]

    def has_id(self, doc_id: str) -> bool:
        return self.bars(doc_id) or self.digest("made", doc_id) in self._marks

    def bars(self, doc_id: str) -> bool:
        """An id that was made from a row's number bars nothing, since it passes to another row."""
        return any(self.digest("id", each) in self._marks for each in (doc_id, self.pseudonym(doc_id)))

    def has_place(self, row: Row) -> bool:
        return row["part_row"] in self.places.get(row["part_id"], ())

    def covers(self, row: Row) -> bool:
        """By its id or its place in a part. Rows without an id of their own also need their marks."""
        if self.has_place(row) or self.bars(row["doc_id"]):
            return True
        place = None if row["text"] or row["image_bytes"] else row["doc_id"]
        name = row["source"].rpartition("/")[2]
        return any(
            self.digest("content", each, *_content(row), place) in self._marks for each in {name, unpacked(name)}
        )

    def awaits_mark(self, doc_id: str) -> bool:
        """The row was forgotten while its part was damaged. It is marked when its file is next read."""
        return self.late_mark("unread", doc_id) in self._marks and self.late_mark("read", doc_id) not in self._marks

    def late_mark(self, state: str, doc_id: str) -> str:
        name, _, number = doc_id.rpartition(":")
        return self.digest(state, unpacked(name), number)

    def may_be_marked(self, row: Row) -> bool:
        return bool(self._row_marks) and not self._row_marks.keys().isdisjoint(self.print_of(row).hashes)

    def find_in_file(self, source: str, rows: Iterable[Row]) -> set[int]:
        """The numbers of the marked rows, given all of a file's rows. Few of them are held in memory."""
        wanted = {name for marks in self._row_marks.values() for mark in marks for name in mark.hashes}
        prints, last = {}, 0
        for row in rows:
            last = row["number"] or last
            if row["number"] and (each := self.print_of(row)).hashes & wanted:
                prints[last] = each
        return self._find(Rows(hashed_names(source, self.digest), prints, range(1, last + 1)))

    def find_in_part(self, rows: Sequence[Row]) -> list[int]:
        """The places of a stored part's rows that are forgotten, and not yet blank."""
        return [place for own in by_file(rows) for place in self._find_in_piece(own)]

    def _find_in_piece(self, rows: Sequence[Row]) -> list[int]:
        left = [row for row in rows if row["reason"] != FORGOTTEN]
        numbers = self._find(self.rows_of(rows)) if any(map(self.may_be_marked, left)) else set()
        return [row["part_row"] for row in left if row["number"] in numbers or self.covers(row)]

    def _find(self, rows: Rows) -> set[int]:
        marks = (mark for name in rows.numbers for mark in self._row_marks.get(name, []))
        return {number for mark in marks if (number := mark.find(rows))}

    def marks_for(self, rows: Sequence[Row], chosen: Iterable[Row]) -> list[Mark]:
        """For those of a piece's chosen rows that have no id of their own."""
        known, left = self.rows_of(rows), [row for row in rows if row["number"] and row["reason"] != FORGOTTEN]
        landmarks = [self.print_of(row) for row in [*heapq.nlargest(_LONGEST_ROWS, left, key=_length), *left[-1:]]]
        return [
            Mark.of(known, row["number"], landmarks, _is_long(row), is_unique=(row["key"] or b"")[10:] == b"!")
            for row in chosen
            if row["number"]
        ]

    def rows_of(self, piece: Sequence[Row]) -> Rows:
        left = [row for row in piece if row["reason"] != FORGOTTEN]
        prints = {row["number"]: self.print_of(row) for row in left if row["number"]}
        names = hashed_names(left[0]["source"] if left else "", self.digest)
        return Rows(names, prints, prints, has_gaps=len(left) < len(piece))

    def print_of(self, row: Row) -> Print:
        """A key has two bytes for the names of the row's fields, eight for their values, and "!" if one is unique."""
        content, key = self.digest(*_content(row)), row["key"]
        return Print(content, self.digest(key[:2].hex()), self.digest(key.hex())) if key else Print(content)


def read_erasures(store: Store, folder: str) -> dict[str, Erasure]:
    return store.read_records(store.list(folder), Erasure)


def publish_erasure(store: Store, folder: str, erasure: Erasure) -> None:
    store.publish_record(paths.record(folder, short_hash(erasure.model_dump())), erasure)


def _content(row: Row) -> tuple[str | None, ...]:
    return row["text"], row["text_pair"], row["image_bytes"] and hashlib.sha256(row["image_bytes"]).hexdigest()


def _length(row: Row) -> int:
    return len(row["text"] or "") + len(row["text_pair"] or "")


def _is_long(row: Row) -> bool:
    return bool(row["image_bytes"]) or _length(row) >= _LONG_TEXT
