"""Parts: a corpus's rows as the store holds them. Each is named by its content.

A *piece* is a stretch of one file. A part holds one piece and has its id, or else the pieces of several small files.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from saliency_ops.tasks.store import paths, schemas
from saliency_ops.tasks.store.store import Damaged, Store

Row = dict[str, Any]
FORGOTTEN = "forgotten"  # the reason of a row that is blank, and only keeps the others in their places


class Part(BaseModel):
    part_id: str
    row_count: int
    character_count: int  # or the images' bytes
    has_unspaced_text: bool = False  # such as Chinese or Thai, whose words depend on the rule for words
    pieces: dict[str, int] = {}  # if it has several: the row count of each, by its id

    @property
    def path(self) -> str:
        return paths.part(self.part_id)

    @property
    def contents(self) -> Mapping[str, int]:
        """The row count of each of its pieces, in order."""
        return self.pieces or {self.part_id: self.row_count}


def placed_parts(parts: Sequence[Part]) -> Iterator[tuple[Part, int]]:
    """Each with the index of its first row."""
    return zip(parts, accumulate((part.row_count for part in parts), initial=0), strict=False)


def placed_pieces(parts: Iterable[Part]) -> Iterator[tuple[str, range]]:
    """Each piece's id, with the indexes of its rows among those of all these parts."""
    pieces = [each for part in parts for each in part.contents.items()]
    firsts = accumulate((count for _, count in pieces), initial=0)
    return ((piece_id, range(first, first + count)) for (piece_id, count), first in zip(pieces, firsts, strict=False))


def publish_part(store: Store, rows: Sequence[Row]) -> bool:
    """Returns whether the store lacked it."""
    keys, path = paths.keys(rows[0]["part_id"]), paths.part(rows[0]["part_id"])
    if (keyed := [row for row in rows if row.get("number")]) and not store.has(keys):
        store.publish_table(keys, pa.Table.from_pylist(keyed, schemas.KEYS))
    return not store.has(path) and store.publish_table(path, pa.Table.from_pylist(rows, schemas.CORPUS))


def read_part(store: Store, path: str) -> list[Row]:
    """Each row with its `number` and `key`, which are None if it has an id of its own."""
    rows = [row | {"number": row_number(row), "key": None} for row in store.read_table(path).to_pylist()]
    with suppress(FileNotFoundError, Damaged):  # the first release kept no keys
        for each in store.read_table(paths.keys(paths.name_of(path))).to_pylist():
            rows[each["part_row"]] |= each
    return rows


def read_rows(store: Store, parts: Sequence[Part], rows: Sequence[int]) -> list[Row]:
    """The rows at these ascending indexes of a run. Only the row groups that hold them are read."""
    found, first = list[Row](), 0
    for part in parts:
        if len(found) == len(rows):
            break
        own = rows[bisect_left(rows, first) : bisect_left(rows, first + part.row_count)]
        if wanted := [row - first for row in own]:
            with store.open_table(part.path) as stream:
                file = pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
                table = file.read_row_groups(sorted({row // schemas.GROUP_ROWS for row in wanted}))
            found += table.filter(pc.field("part_row").isin(wanted)).to_pylist()
        first += part.row_count
    return found


def by_file(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """A part's rows, a file at a time. A blank row does not say whose it was, so it goes with both files beside it."""
    start, after_last = 0, 0
    for index, row in enumerate(rows):
        if row["reason"] != FORGOTTEN:
            if after_last and row["source"] != rows[after_last - 1]["source"]:
                yield rows[start:index]
                start = after_last
            after_last = index + 1
    yield rows[start:]


def row_number(row: Row) -> int | None:
    """From an id that was made of the file's name and the row's number."""
    name, _, number = (row["doc_id"] or "").rpartition(":")
    return int(number) if name == row["source"] and re.fullmatch("[0-9]+", number) else None


def blank(row: Row) -> Row:
    return {"part_id": row["part_id"], "part_row": row["part_row"], "reason": FORGOTTEN, "has_failed": False}
