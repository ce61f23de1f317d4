"""SQL with its values written out, so that a figure can show the query that made it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.sql import Row
from saliency_ops.tasks.sharing.masking import masked


class Condition(str):
    """SQL of our own, which goes into a query as it is."""


@dataclass(frozen=True)
class Query:
    text: str
    rows: list[Row]

    def where(self, **values: object) -> list[Row]:
        return [row for row in self.rows if all(row[column] == value for column, value in values.items())]

    def has(self, column: str) -> bool:
        return any(row[column] is not None for row in self.rows)

    def distinct(self, column: str) -> list[Any]:
        return list(dict.fromkeys(row[column] for row in self.rows))


def run_query(views: DuckDBPyConnection, name: str, **values: Any) -> Query:
    return Query(unrun_query(name, **values).text, list(sql.fetched(views.execute(_filled(name, values)))))


def unrun_query(name: str, **values: Any) -> Query:
    """A query for the reader to run, which has no rows here."""
    # Users name the classes and the columns, so those names can be contact details.
    names = {key: [masked(each) for each in values[key]] for key in ("targets", "classes") if key in values}
    return Query(_filled(name, values | names | {"kept": masked(values.get("kept", ""))}), [])


def _filled(name: str, values: dict[str, object]) -> str:
    return re.sub(r"\$(\w+)", lambda match: literal(values[match[1]]), sql.read(name)).strip()


def literal(value: object) -> str:
    """A list of dicts becomes JSON."""
    match value:
        case Condition() | int() | float():
            return str(value)
        case str() if value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        case str():
            return f"({literal(json.dumps(value))}::json ->> '$')"
        case [dict(), *_]:
            return literal(json.dumps(value))
        case list():
            return f"[{', '.join(map(literal, value))}]"
    raise TypeError(f"{value!r} has no SQL literal")
