"""`--where`: a DuckDB expression over a corpus's columns.

A CSV file has no types, and every format must give the same rows. So each use of a column takes its type from what
it is compared with, and not from the file.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import duckdb
import pyarrow as pa

from saliency_ops.errors import InputError, first_line

TEXT, NUMBER, TIME, TRUTH = "text", "a number", "a date", "true or false"
_ARROW = {TEXT: pa.string(), NUMBER: pa.float64(), TIME: pa.timestamp("us"), TRUTH: pa.bool_()}
_KINDS = {"VARCHAR": TEXT, "BOOLEAN": TRUTH, "DATE|TIMESTAMP.*": TIME, ".*INT.*|DECIMAL.*|DOUBLE|FLOAT": NUMBER}
_CONSTANTS = ("current_date", "current_timestamp", "localtimestamp")  # which parse as columns
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?")
_OTHER_DATE = re.compile(r"\d{1,4}[/.-]\d\d?([/.-]\d{1,4})?([ T].*)?")
_EXACT_DIGITS = 15  # a longer whole number is an id, which a double would round
_MOST_TRIALS = 256
Node = dict[str, Any]


@dataclass
class Use:
    column: str  # as typed
    kind: str | None = None


class Where:
    def __init__(self, typed: str) -> None:
        self._database = duckdb.connect(config={"enable_external_access": False, "threads": 1})
        self._database.execute("set timezone = 'UTC'")
        self._typed = typed
        try:
            self._tree = self._parse(f"select (\n{typed}\n)")
            if len(self._tree["statements"]) > 1 or self._tree["statements"][0]["node"].get("select_list", [])[1:]:
                raise InputError("--where takes one expression. Join conditions with and.")
            root = self._tree["statements"][0]["node"]["select_list"][0]
            found = list(_columns(root, None))
            self.uses = [Use(".".join(node["column_names"]), self._kind(node, parent)) for node, parent in found]
            for index, (node, _) in enumerate(found):
                node["column_names"] = [f"c{index}"]
            self._query = f"select (#1)::boolean from ({self._sql(root)} from cells)"
            self._settle_kinds()
        except duckdb.Error as error:
            raise InputError(f"--where {typed} is not a valid condition: {first_line(error)}") from error

    def passes(self, columns: Sequence[Sequence[Any]], count: int) -> list[bool]:
        """`columns` holds the values for each use, of its kind."""
        try:
            return self._run(columns, [use.kind or TEXT for use in self.uses], count)
        except duckdb.Error as error:
            raise InputError(f"--where {self._typed} fails: {first_line(error)}") from error

    def _run(self, columns: Sequence[Sequence[Any]], kinds: Sequence[str], count: int) -> list[bool]:
        arrays = {
            f"c{index}": pa.array(each, _ARROW[kind])
            for index, (each, kind) in enumerate(zip(columns, kinds, strict=True))
        }
        self._database.register("cells", pa.table(arrays | {"row": pa.array(range(count), pa.int64())}))
        return [bool(each) for (each,) in self._database.execute(self._query).fetchall()]

    def _settle_kinds(self) -> None:
        """A function's argument is text if that fits, or else the first kind that does."""
        errors = []
        for kinds in islice(product(*([use.kind] if use.kind else _ARROW for use in self.uses)), _MOST_TRIALS):
            try:
                self._run([[None]] * len(kinds), kinds, 1)
            except duckdb.BinderException as error:
                errors.append(error)
                continue
            for use, kind in zip(self.uses, kinds, strict=True):
                use.kind = kind
            return
        raise errors[0]

    def _kind(self, node: Node, parent: Node | None) -> str | None:
        if parent is None or parent["class"] == "CONJUNCTION" or parent["type"] == "OPERATOR_NOT":
            return TRUTH
        if parent["class"] == "CAST":
            return self._kind_of_constant(
                parent | {"child": self._parse("select null")["statements"][0]["node"]["select_list"][0]}
            )
        if not parent["type"].startswith("COMPARE_"):
            return None
        is_ordered = any(word in parent["type"] for word in ("GREATER", "LESS", "BETWEEN"))
        others = [each for each in _children(parent) if each is not node]
        for other in others:
            is_constant = not any(_columns(other, None))
            if is_constant or other["class"] == "CAST":
                return self._kind_of_constant(other, is_ordered) if is_constant else self._kind(node, other)
        if is_ordered and all(other["class"] == "COLUMN_REF" for other in others):
            name = ".".join(node["column_names"])
            raise InputError(
                f"--where compares two columns, so give one a type, such as {name}::double or {name}::date."
            )
        return None

    def _kind_of_constant(self, node: Node, is_ordered: bool = False) -> str | None:
        query = f"select typeof(#1), #1::varchar from ({self._sql(node)})"
        ((name, text),) = self._database.execute(query).fetchall()
        kind = next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, name)), None)
        if kind == TEXT and text and node["class"] == "CONSTANT":
            if _ISO_DATE.fullmatch(text):
                return TIME
            if is_ordered and (_OTHER_DATE.fullmatch(text) or text.isdecimal()):
                raise InputError(
                    f"--where would compare '{text}' as text. Write a date as '2026-03-31', and a number bare."
                )
        return (
            TEXT
            if kind == NUMBER and not is_ordered and text and text.isdecimal() and len(text) > _EXACT_DIGITS
            else kind
        )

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


def _children(value: Any) -> Iterator[Node]:
    """The nearest expressions inside a part of the tree."""
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from [each] if isinstance(each, dict) and "class" in each else _children(each)


def _columns(node: Node, parent: Node | None) -> Iterator[tuple[Node, Node | None]]:
    if node["class"] in ("SUBQUERY", "WINDOW", "STAR", "LAMBDA"):
        raise InputError("--where is a condition on one row, with no subquery, window, lambda or *.")
    if node["class"] == "COLUMN_REF" and ".".join(node["column_names"]).lower() not in _CONSTANTS:
        yield node, parent
    for child in _children(node):
        yield from _columns(child, node)
