"""Starting DuckDB and defining the views is half of what opening them costs, so closed connections are used again."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from saliency_ops.tasks.store import Store, Views, query

_DEFINING = re.compile(r"attach .* as defined |copy from database defined ")
_LEAVING_SOMETHING = re.compile(r"create (or replace )?temp \w+ (?!_partial_sums)")


class _Connection:
    """The product still gives it each store's records, from which the views take all that they show."""

    def __init__(self, real: Views, spare: list[Views], has_views: bool) -> None:
        self._real, self._spare, self._has_views, self._is_clean = real, spare, has_views, True

    def __getattr__(self, name: str) -> Any:
        self._is_clean &= name != "register"
        return getattr(self._real, name)

    def execute(self, statement: str, *parameters: object) -> Views:
        self._is_clean &= not _LEAVING_SOMETHING.search(statement)
        is_needless = self._has_views and _DEFINING.match(statement)
        return self._real if is_needless else self._real.execute(statement, *parameters)

    def __enter__(self) -> "_Connection":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._is_clean and not failure:
            self._spare.append(self._real)
        else:
            self._real.close()


@contextmanager
def recycled_connections() -> Iterator[None]:
    connect, spare = query.new_connection, list[Views]()

    def new_connection(store: Store | None = None) -> Any:
        if store is None:
            return connect()
        if spare:
            return _Connection(spare.pop(), spare, has_views=True)
        (real := connect(store)).execute("set threads = 1; set enable_external_file_cache = false")
        return _Connection(real, spare, has_views=False)

    with patch.object(query, "new_connection", new_connection):
        yield
