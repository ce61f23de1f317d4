"""`--where`: a DuckDB expression over a corpus's columns.

A CSV file has no types, and every format must give the same rows. So each use of a column takes its type from what
it is compared with, and not from the file.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.tasks.corpus.records import Record, batches
from saliency_ops.tasks.corpus.values import Notation, to_time

TEXT, NUMBER, TIME, DAY, TRUTH = "text", "a number", "a time", "a date", "true or false"
_ARROW = {TEXT: pa.string(), NUMBER: pa.float64(), TIME: pa.timestamp("us"), DAY: pa.date32(), TRUTH: pa.bool_()}
_KINDS = {
    r"VARCHAR|.*\[\]": TEXT,
    "BOOLEAN": TRUTH,
    "DATE": DAY,
    "TIMESTAMP.*": TIME,
    r"\w*INT(EGER)?|DECIMAL.*|DOUBLE|FLOAT": NUMBER,
}
_CONSTANTS = ("current_date", "current_timestamp", "localtimestamp")  # which parse as columns
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?")
_NOT_TEXT = re.compile(r"[\d.,/: -]+|.*\d{4}.*")  # a number or a date, by its look
_LONG_NUMBER = re.compile(r"\d{16}")  # an id, which a double would round
_MISSING = ("", "na", "n/a", "nan", "nat", "null", "none", "-", "\\n")  # where a number, date or truth value belongs
_TRUTHS = {"true": True, "t": True, "yes": True, "y": True, "1": True, "1.0": True}
_TRUTHS |= {"false": False, "f": False, "no": False, "n": False, "0": False, "0.0": False}
_MOST_TRIALS = 256
_ONE_ROW = "--where is a condition on one row, with no subquery, aggregate, window, lambda or *."
Node = dict[str, Any]


class Use(NamedTuple):
    column: str  # as typed
    kind: str | None
    parent: Node | None  # the expression that holds it


class Where:
    def __init__(self, typed: str) -> None:
        self._database = duckdb.connect(config={"enable_external_access": False, "threads": 1})
        self._database.execute("set timezone = 'UTC'")
        self.typed, self._is_exact = typed, bool(_LONG_NUMBER.search(typed))
        try:
            first, *others = self._parse(f"select (\n{typed}\n)")["statements"]
            if others or len(first["node"].get("select_list", [])) != 1:
                raise InputError("--where takes one expression. Join conditions with and.")
            (root,) = first["node"]["select_list"]
            found = list(_columns(root, None))
            self.uses = [Use(".".join(node["column_names"]), self._kind(node, above), above) for node, above in found]
            for index, (node, _) in enumerate(found):
                node["column_names"] = [f"c{index}"]
            self._query = f"select (#1)::boolean from ({self._sql(root)} from cells)"
            self._settle_kinds()
        except duckdb.Error as error:
            raise InputError(f"--where {typed} is not a valid condition: {first_line(error)}") from error

    def __reduce__(self) -> tuple[type["Where"], tuple[str]]:
        """A worker opens a database of its own."""
        return Where, (self.typed,)

    def passes(self, columns: Sequence[Sequence[Any]], count: int) -> list[bool]:
        """Whether each of `count` rows passes. `columns` holds the values for each use, of its kind."""
        arrays = {f"c{index}": self._array(columns[index], use.kind or TEXT) for index, use in enumerate(self.uses)}
        self._database.register("cells", pa.table(arrays | {"row": pa.array(range(count), pa.int64())}))
        if len(found := self._database.execute(self._query).fetchall()) != count:
            raise InputError(_ONE_ROW)
        return [bool(each) for (each,) in found]

    def _array(self, cells: Sequence[Any], kind: str) -> pa.Array:
        if kind != NUMBER:
            return pa.array(cells, _ARROW[kind])
        if self._is_exact and all(each is None or (abs(each) < 2**63 and each == int(each)) for each in cells):
            return pa.array([each if each is None else int(each) for each in cells], pa.int64())
        return pa.array([each if each is None else float(each) for each in cells], pa.float64())

    def _settle_kinds(self) -> None:
        """A function's argument is text if that fits, or else the first kind that does."""
        errors = []
        for kinds in islice(product(*([use.kind] if use.kind else _ARROW for use in self.uses)), _MOST_TRIALS):
            self.uses = [use._replace(kind=kind) for use, kind in zip(self.uses, kinds, strict=True)]
            try:
                self.passes([[None, None]] * len(kinds), 2)
                return
            except duckdb.BinderException as error:
                errors.append(error)
        raise errors[0]

    def _kind(self, node: Node, parent: Node | None) -> str | None:
        if parent is None or parent["class"] == "CONJUNCTION" or parent["type"] == "OPERATOR_NOT":
            return TRUTH
        if parent["class"] == "CAST":
            return self._kind_of_constant(parent | {"child": self._expression("null")}, is_ordered=False)
        if not parent["type"].startswith("COMPARE_"):
            return None
        is_ordered = any(word in parent["type"] for word in ("GREATER", "LESS", "BETWEEN"))
        others = [each for each in _children(parent) if each is not node]
        if kinds := [self._kind_of_constant(other, is_ordered) for other in others if not any(_columns(other, None))]:
            return TIME if TIME in kinds else kinds[0]
        if casts := [other for other in others if other["class"] == "CAST"]:
            return self._kind(node, casts[0])
        if is_ordered and all(other["class"] == "COLUMN_REF" for other in others):
            name = ".".join(node["column_names"])
            raise InputError(f"--where compares two columns, so give one a type, as in {name}::double or {name}::date.")
        return None

    def _kind_of_constant(self, node: Node, is_ordered: bool) -> str | None:
        ((name, text),) = self._database.execute(f"select typeof(#1), #1::varchar from ({self._sql(node)})").fetchall()
        if name == "VARCHAR" and text and node["class"] == "CONSTANT":
            if _ISO_DATE.fullmatch(text):
                if " " not in text and "T" not in text:
                    return DAY
                with suppress(ValueError):  # DuckDB would drop its zone
                    node |= self._expression(f"'{to_time(text, None)}'")
                    return TIME
            if is_ordered and _NOT_TEXT.fullmatch(text):
                raise InputError(f"--where would compare '{text}' as text. Write a date as '2026-03-31', numbers bare.")
        return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, name)), None)

    def _expression(self, typed: str) -> Node:
        return dict(self._parse(f"select {typed}")["statements"][0]["node"]["select_list"][0])

    def _parse(self, query: str) -> Node:
        ((serialised,),) = self._database.execute("select json_serialize_sql(?)", [query]).fetchall()
        tree: Node = json.loads(serialised)
        if tree["error"]:
            raise duckdb.ParserException(tree["error_message"])
        return tree

    def _sql(self, expression: Node) -> str:
        tree = self._parse("select 1")
        tree["statements"][0]["node"]["select_list"] = [expression]
        return str(self._database.execute("select json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()[0][0])


@dataclass
class Filter:
    """The condition, as it applies to one file."""

    where: Where
    columns: list[str | None]  # for each use of a column, its name in this file
    notation: Notation

    def apply(self, records: Iterable[Record]) -> Iterator[Record]:
        """A row that cannot be judged stays, with its fault, so that it is reported."""
        for batch in batches(records):
            uses = zip(self.columns, self.where.uses, strict=True)
            cells = [[self._cell(record, name, use) for record in batch] for name, use in uses]
            try:
                passes = self.where.passes(cells, len(batch))
            except duckdb.Error as error:
                raise InputError(f"--where {self.where.typed} fails: {first_line(error)}") from error
            yield from (record for record, is_kept in zip(batch, passes, strict=True) if is_kept or record.fault)

    def _cell(self, record: Record, name: str | None, use: Use) -> Any:
        if name is None or not (text := record.text(name)):
            return None
        takes_lists = use.parent and (use.parent["class"] == "CAST" or use.parent["type"].endswith("_NULL"))
        if isinstance(record.get(name), list) and not takes_lists:  # its JSON's characters would pass for its items
            raise InputError(f"The column {name!r} holds lists. In --where, write it as {use.column}::varchar[].")
        if use.kind == TEXT:
            return text.encode(errors="replace").decode()
        if text.strip().lower() in _MISSING:
            return None
        try:
            if use.kind in (TIME, DAY):
                time = self.notation.time(record, name)
                return time.date() if use.kind == DAY else time
            return _TRUTHS[text.strip().lower()] if use.kind == TRUTH else self.notation.number(text, name)
        except InputError:
            raise
        except (ValueError, KeyError):
            record.fault = record.fault or f"--where needs {use.kind} in {name!r} (not {text[:40]!r})"
            return None


def _children(value: Any) -> Iterator[Node]:
    """The nearest expressions inside a part of the tree."""
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from [each] if isinstance(each, dict) and "class" in each else _children(each)


def _columns(node: Node, parent: Node | None) -> Iterator[tuple[Node, Node | None]]:
    if node["class"] in ("SUBQUERY", "WINDOW", "STAR", "LAMBDA"):
        raise InputError(_ONE_ROW)
    if node["class"] == "COLUMN_REF" and ".".join(node["column_names"]).lower() not in _CONSTANTS:
        yield node, parent
    for child in _children(node):
        yield from _columns(child, node)
