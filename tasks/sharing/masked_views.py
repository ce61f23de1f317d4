"""A connection whose views have no piece of a contact detail, so that no query of a report or summary can show one."""

import re
from collections.abc import Iterator

import pyarrow as pa
from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.problems.words import split_words
from saliency_ops.sql import Row
from saliency_ops.tasks.sharing.masking import MASK, find_pieces, shown_cues

# The views that name cues. A cue that matters is worth knowing of, so it keeps its row, with masks in it.
_VIEWS_OF_CUES = "findings", "checks", "shortcuts"
_CUE_COLUMNS, _LIST_COLUMNS, _SENTENCE_COLUMNS = (
    ("cue", "word"),
    ("words", "stand_ins"),
    ("message", "advice", "reason"),
)
_QUOTED = "“(.+?)”"  # sentences quote the corpus in no other way


def mask_views(views: DuckDBPyConnection, run_id: str, min_doc_count: int) -> bool:
    """Hide the pieces of contact details from all later queries on this connection, which shows one run.

    Returns whether a list of words may now lack some. sql/masking/mask_views.sql says what changes in the views of
    scores. A whole detail in a text, id or name is left to `masked`.
    """
    if not find_pieces(views, [run_id], [], min_doc_count):
        return False
    # These are read before any view is replaced, since they are made from one another and from the scores.
    tables = {name: views.sql(f"from {name}").to_arrow_table() for name in _VIEWS_OF_CUES}
    cues = {cue for table in tables.values() for row in table.to_pylist() for cue in _cues_in(row)}
    # A slice such as `stars = 1` is a kept column's value. It is no piece of a text, even if phone numbers have a 1.
    weak = {row["cue"] for row in tables["findings"].to_pylist() if row["kind"] == "weak-slice"}
    slices = {cue for cue in weak & cues if " = " in cue} - set(tables["shortcuts"]["word"].to_pylist())
    shown = shown_cues(views, cues - slices, [run_id]) | {each: each for each in slices}
    for name, table in tables.items():
        rows = pa.Table.from_pylist([_masked_row(row, shown) for row in table.to_pylist()], table.schema)
        views.from_arrow(rows).query("_masked_rows", f"create table _masked_{name} as from _masked_rows")
        views.execute(f"create or replace view {name} as from _masked_{name}")
    views.execute(sql.read("masking/mask_views"))
    query = "from _unmasked_class_words semi join _private_words using (word) where doc_count >= ? limit 1"
    return bool(views.execute(query, [min_doc_count]).fetchall())


def _cues_in(row: Row) -> Iterator[str]:
    for column, value in row.items():
        if value and column in _CUE_COLUMNS:
            yield value
        elif value and column in _LIST_COLUMNS:
            yield from value
        elif value and column in _SENTENCE_COLUMNS:
            yield from re.findall(_QUOTED, value)


def _masked_row(row: Row, shown: dict[str, str]) -> Row:
    cue = row.get("cue") or row.get("word") or ""
    # A word that is ordinary by itself is still hidden where it is a hidden part of the row's own phrase.
    lost = set(split_words(cue)) - set(split_words(shown.get(cue, cue)))
    private = dict.fromkeys(lost, MASK) | {each: shown[each] for each in _cues_in(row) if shown[each] != each}

    def masked_value(column: str, value: object) -> object:
        if isinstance(value, list) and column in _LIST_COLUMNS:
            return [private.get(word, word) for word in value]
        if isinstance(value, str) and column in _CUE_COLUMNS:
            return private.get(value, value)
        if isinstance(value, str) and column in _SENTENCE_COLUMNS:
            for each in sorted(private, key=len, reverse=True):
                value = value.replace(f"“{each}”", f"“{private[each]}”")
        return value

    return {column: masked_value(column, value) for column, value in row.items()}
