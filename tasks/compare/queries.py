from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from duckdb import DuckDBPyConnection

from saliency_ops import sql


def rows(views: DuckDBPyConnection, name: str, **parameters: object) -> Iterator[dict[str, Any]]:
    """Read them all before the next query."""
    result = views.execute(sql.read(f"compare/{name}"), parameters)
    columns = [column for column, *_ in result.description]
    while batch := result.fetchmany(10_000):
        yield from (dict(zip(columns, row, strict=True)) for row in batch)


@contextmanager
def scratch_table(views: DuckDBPyConnection, name: str, **parameters: object) -> Iterator[None]:
    """The table `_compared_NAME`, which the query of that name makes."""
    views.execute(sql.read(f"compare/{name}"), parameters).fetchall()
    try:
        yield
    finally:
        views.execute(f"drop table if exists _compared_{name}").fetchall()
