"""The forgotten documents, as hashes, so that no later audit brings one back."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.store.layout import Store

FOLDER = "forgotten"
FORGOTTEN = "forgotten"  # the reason of a staged row that is blank, and only keeps the others in their places
Row = Mapping[str, Any]


class _Marks(BaseModel):
    marks: list[str]


@dataclass(frozen=True)
class Tombstones:
    """An id that was made from a row's number would pass to the next row, so such a row is marked by its content."""

    salt: str
    marks: frozenset[str]

    @classmethod
    def of(cls, store: Store) -> "Tombstones":
        records = store.read_records(store.list(FOLDER), _Marks).values()
        salt = str(store.marker().get("id")) if store.exists() else ""
        return cls(salt, frozenset(mark for record in records for mark in record.marks))

    def covers(self, row: Row) -> bool:
        if not self.marks:
            return False
        return self._mark("id", row["doc_id"]) in self.marks or self._of_content(row) in self.marks

    def has_id(self, doc_id: str) -> bool:
        return any(self._mark(kind, doc_id) in self.marks for kind in ("id", "made"))

    def add(self, store: Store, ids: Iterable[str], rows: Iterable[Row]) -> "Tombstones":
        """`rows` are the staged ones that have one of the ids."""
        marks = set[str]()
        for row in rows:
            if re.fullmatch(rf"{re.escape(row['source'])}:\d+", row["doc_id"]):
                marks |= {self._of_content(row), self._mark("made", row["doc_id"])}
        given = {each for each in ids if (made := self._mark("made", each)) not in marks and made not in self.marks}
        if marks := (marks | {self._mark("id", each) for each in given}) - self.marks:
            store.publish_record(f"{FOLDER}/{short_hash(sorted(marks))}.json", _Marks(marks=sorted(marks)))
        return Tombstones(self.salt, self.marks | marks)

    def _of_content(self, row: Row) -> str:
        image = row["image_bytes"] and hashlib.sha256(row["image_bytes"]).hexdigest()
        # A row that could not be read has no content, and only its place tells it from others.
        place = None if row["text"] or image else row["doc_id"]
        return self._mark("content", row["source"].rpartition("/")[2], row["text"], row["text_pair"], image, place)

    def _mark(self, *facts: object) -> str:
        return hashlib.sha256(json.dumps([self.salt, *facts]).encode()).hexdigest()[:32]


def blank(row: Row) -> dict[str, Any]:
    return {key: row[key] for key in ("part_id", "part_row")} | {"reason": FORGOTTEN, "has_failed": False}
