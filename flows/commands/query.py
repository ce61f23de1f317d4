"""Run DuckDB SQL on a store's views: runs, documents, predictions, token_scores, word_scores, class_tokens,
class_words, token_overlap, game_steps, game_curves, metrics and metric_differences.
"""

import sys
from argparse import ArgumentParser, Namespace
from itertools import chain

from saliency_ops.errors import InputError
from saliency_ops.tasks.store.layout import DEFAULT_STORE
from saliency_ops.tasks.tables import WRITERS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sql", metavar="SQL", help="one or more statements, the last of which is printed; - for stdin")
    parser.add_argument("--store", metavar="DIR", default=DEFAULT_STORE, help="default: %(default)s")
    parser.add_argument("--format", choices=list(WRITERS), default="table", help="json is one array of objects")


def run(arguments: Namespace) -> None:
    import duckdb

    from saliency_ops.tasks.store.query import connect

    statements = sys.stdin.read() if arguments.sql == "-" else arguments.sql
    with connect(arguments.store) as views:
        try:
            if not views.extract_statements(statements):
                raise InputError('The query is empty. Try "select * from runs".')
            result = views.execute(statements)
            names = _distinct([name for name, *_ in result.description])
            first = result.fetchmany(10_000)
            rows = chain(first, chain.from_iterable(iter(lambda: result.fetchmany(10_000), [])))
            WRITERS[arguments.format](names, rows, sys.stdout)
        except duckdb.Error as error:
            raise InputError(str(error)) from error


def _distinct(names: list[str]) -> list[str]:
    """A JSON object cannot hold one key twice."""
    return [f"{name}_{seen}" if (seen := names[:index].count(name)) else name for index, name in enumerate(names)]
