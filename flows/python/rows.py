"""Rows in memory become a private file for as long as their audit runs, and are then read like any other corpus."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from saliency_ops.flows.python.options import HeldSettings
from saliency_ops.flows.python.tables import as_table
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.records import roots
from saliency_ops.tasks.runtime.held import ROWS, held_folder

_NAME = "frame"
_BATCH_ROWS = 10_000


@contextmanager
def held_rows(rows: Any, settings: HeldSettings) -> Iterator[HeldSettings]:
    table = as_table(rows, settings.split, settings.id)
    with held_folder() as folder:
        _write(table, path := folder / _NAME)
        changes: dict[str, Any] = {"corpus": (str(path),), "input_format": "arrow", "split": None, "subset": None}
        columns = open_corpus(settings.model_copy(update=changes)).columns
        if columns.image:
            _write(table := _with_whole_paths(table, [columns.image, columns.mask]), path)
        if not settings.id:
            # `forget` and `label` go by FILE:ROW, so frames share that name only if they have the same texts.
            inputs = roots(list(filter(None, [columns.text, columns.text_pair, columns.image])), table.column_names)
            path = path.rename(folder / f"{_NAME}-{_digest(table, inputs)}")
        yield settings.model_copy(update=changes | {"corpus": (str(path),), "corpus_name": f"{path.name} {ROWS}"})


def _write(table: pa.Table, path: Path) -> None:
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, _BATCH_ROWS)


def _with_whole_paths(table: pa.Table, names: list[str | None]) -> pa.Table:
    """A relative path would start at the temporary folder."""
    for place, name in enumerate(table.column_names):
        if name in names and "string" in str(table[name].type).partition("<")[0]:
            cells = table[name].to_pylist()
            whole = [str(Path(each).absolute()) if each and "://" not in each else each for each in cells]
            table = table.set_column(place, name, pa.array(whole, pa.string()))
    return table


def _digest(table: pa.Table, names: list[str]) -> str:
    """Of the values, since Arrow has many layouts for the same ones."""
    digest = hashlib.sha256()
    for name in names:
        for start in range(0, len(table), _BATCH_ROWS):
            digest.update(ascii(table[name].slice(start, _BATCH_ROWS).to_pylist()).encode())
    return digest.hexdigest()[:12]
