"""Parts: a corpus's rows as the store holds them. Each is a stretch of one file, and is named by its content."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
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

    @property
    def path(self) -> str:
        return paths.part(self.part_id)


def publish_part(store: Store, rows: Sequence[Row]) -> None:
    if keyed := [row for row in rows if row.get("number")]:
        store.publish_table(paths.keys(rows[0]["part_id"]), pa.Table.from_pylist(keyed, schemas.KEYS))
    store.publish_table(paths.part(rows[0]["part_id"]), pa.Table.from_pylist(rows, schemas.CORPUS))


def read_part(store: Store, path: str) -> list[Row]:
    """Each row with its `number` and `key`, which are None if it has an id of its own."""
    rows = [row | {"number": row_number(row), "key": None} for row in store.read_table(path).to_pylist()]
    with suppress(FileNotFoundError, Damaged):  # the first release kept no keys
        for each in store.read_table(paths.keys(paths.name_of(path))).to_pylist():
            rows[each["part_row"]] |= each
    return rows


def read_rows(store: Store, parts: Sequence[Part], rows: Sequence[int]) -> list[Row]:
    """The rows at these ascending indexes of a run. Only the row groups that hold them are read."""
    found, first = [], 0
    for part in parts:
        own = rows[bisect_left(rows, first) : bisect_left(rows, first + part.row_count)]
        if wanted := [row - first for row in own]:
            with store.open_table(part.path) as stream:
                file = pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
                table = file.read_row_groups(sorted({row // schemas.GROUP_ROWS for row in wanted}))
            found += table.filter(pc.field("part_row").isin(wanted)).to_pylist()
        first += part.row_count
    return found


def row_number(row: Row) -> int | None:
    """From an id that was made of the file's name and the row's number."""
    name, _, number = (row["doc_id"] or "").rpartition(":")
    return int(number) if name == row["source"] and re.fullmatch("[0-9]+", number) else None


def blank(row: Row) -> Row:
    return {"part_id": row["part_id"], "part_row": row["part_row"], "reason": FORGOTTEN, "has_failed": False}
