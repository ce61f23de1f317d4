"""Run DuckDB SQL on a store's views, such as runs, documents, word_scores, class_words, game_curves and metrics.
"show tables" lists them all.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import chain, islice
from typing import Any, TypeVar

from saliency_ops.basics.errors import InputError
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.runtime import WRITERS
from saliency_ops.tasks.settings import Stored
from saliency_ops.tasks.store import REPAIR, Store, Views

T = TypeVar("T")
_ROWS_AT_ONCE = 10_000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sql", metavar="SQL", help="one or more statements, the last of which is printed; - for stdin")
    add_options(parser, Stored)
    add_config(parser)
    parser.add_argument("--format", choices=list(WRITERS), default="table", help="json is one array of objects")
    parser.add_argument("--superseded", action="store_true", help="also show the runs that later ones have replaced")


def run(arguments: Namespace) -> None:
    import duckdb

    from saliency_ops.tasks.store import connect

    store = read_settings(arguments, Stored).store
    statements = sys.stdin.read() if arguments.sql == "-" else arguments.sql
    with connect(store, superseded=arguments.superseded) as views:
        try:
            if not views.extract_statements(statements):
                raise InputError('The query is empty. Try "select * from runs".')
            result = _interruptibly(views, lambda: views.execute(statements))
            names = _distinct([name for name, *_ in result.description])
            rows = _rows(result)
            first = list(islice(rows, 1))  # so that an error comes before any output
            WRITERS[arguments.format](names, chain(first, rows), sys.stdout)
        except duckdb.Error as error:
            is_ours = str(Store.at(store)) in str(error)
            raise InputError(f"{error}\n{REPAIR}" if is_ours else str(error)) from error


def _rows(result: Views) -> Iterator[tuple[Any, ...]]:
    while batch := _interruptibly(result, lambda: result.fetchmany(_ROWS_AT_ONCE)):
        yield from batch


def _interruptibly(views: Views, call: Callable[[], T]) -> T:
    """DuckDB heeds no signal while it waits for one of its own threads, so this one stays free to stop the query."""
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(call)
        try:
            return outcome.result()
        finally:
            while not outcome.done():
                views.interrupt()
                wait([outcome], 0.05)


def _distinct(names: list[str]) -> list[str]:
    """A JSON object cannot hold one key twice."""
    return [f"{name}_{seen}" if (seen := names[:index].count(name)) else name for index, name in enumerate(names)]
