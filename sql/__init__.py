"""Every aggregate, curve and metric over a corpus: one view or macro a file.

Names that start with an underscore are internal.
"""

import re
from collections.abc import Iterator
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Row = dict[str, Any]


@cache
def read(name: str) -> str:
    return files(__name__).joinpath(f"{name}.sql").read_text("utf-8")


def rows(views: "DuckDBPyConnection", name: str, /, **parameters: object) -> list[Row]:
    """Run the query of that name, such as "summary/games"."""
    return list(fetched(views.execute(read(name), parameters)))


def fetched(result: "DuckDBPyConnection") -> Iterator[Row]:
    """`tuples`, by column name."""
    columns = [column for column, *_ in result.description]
    yield from (dict(zip(columns, row, strict=True)) for row in tuples(result))


def tuples(result: "DuckDBPyConnection") -> Iterator[tuple[Any, ...]]:
    """A query's rows, a batch at a time. Read them all before the connection's next query."""
    while batch := result.fetchmany(10_000):
        yield from batch


@cache
def definitions() -> str:
    """Every file of macros/ and views/, each after those that it uses. A file defines the name that it has."""
    found = [file for folder in ("macros", "views") for file in files(__name__).joinpath(folder).iterdir()]
    scripts = {file.name.removesuffix(".sql"): file.read_text("utf-8") for file in found if file.name.endswith(".sql")}
    for name, script in scripts.items():
        assert script.rstrip().endswith(";"), f"{name}.sql must end with a semicolon"
    uses = {name: sorted(_names_used(script) & scripts.keys() - {name}) for name, script in sorted(scripts.items())}
    return "\n".join(scripts[name] for name in TopologicalSorter(uses).static_order())


def _names_used(script: str) -> set[str]:
    """What it selects from or calls, but for its own subqueries."""
    code = re.sub(r"--.*", "", script)
    used = re.findall(r"\b(?:from|join)\s+(\w+)", code) + re.findall(r"(\w+)\(", code)
    return set(used) - set(re.findall(r"(\w+) as (?:not )?(?:materialized )?\(", code))
