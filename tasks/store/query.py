"""DuckDB with the views over a store. It runs the script that the store holds for any other client."""

import json
import os
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path

import duckdb

from saliency_ops import sql
from saliency_ops.errors import InputError, first_line
from saliency_ops.tasks.store.layout import DEFAULT_STORE, Store

REPAIR = "A damaged or missing file of a store is made again if you delete it and repeat its audit."


def connect(store: str | os.PathLike[str] = DEFAULT_STORE) -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB connection whose views show the runs that the store has finished by now."""
    found = Store.at(store)
    if not found.exists():
        raise InputError(f"There is no store at {store}. Run `saliency audit` first, or name the store's folder.")
    try:
        return open_views(found)
    except duckdb.Error as error:
        torn = [path for path in found.root.glob("runs/*/manifests/*.json") if not _is_json(path)]
        cause = f"{torn[0]} is not JSON." if torn else first_line(error)
        raise InputError(f"The store {store} is damaged: {cause} {REPAIR}") from error


def open_views(store: Store, manifests: Sequence[str] | None = None) -> duckdb.DuckDBPyConnection:
    """The views over the store's newest manifests, or over these drafts."""
    connection = new_connection()
    connection.execute(f"set variable store = {quoted(str(store.root))}")
    connection.execute(sql.read("store/find_manifests"))
    if manifests is not None:
        connection.execute(f"set variable saliency_manifests = [{', '.join(map(quoted, manifests))}]")
    # A cursor sees neither its connection's temporary objects nor its variables, so ours are permanent and spelled out.
    connection.execute(_permanent(sql.read("store/read_manifests")))
    ((files,),) = connection.execute("select getvariable('saliency_files')").fetchall()
    lists = " ".join(f"when {quoted(name)} then [{', '.join(map(quoted, paths))}]" for name, paths in files.items())
    connection.execute(f"create or replace macro _files(name) as case name {lists} end")
    connection.execute(_permanent(sql.definitions()))
    return connection


def new_connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(Path(tempfile.gettempdir()) / f"saliency-{uuid.uuid4().hex}"),
        }
    )
    connection.execute("set enable_progress_bar = false")
    return connection


def views_script() -> str:
    return "\n".join([sql.read("store/find_manifests"), sql.read("store/read_manifests"), sql.definitions()])


def quoted(text: str) -> str:
    """A string literal, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def _permanent(script: str) -> str:
    return script.replace("create or replace temp ", "create or replace ")


def _is_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except ValueError:
        return False
    return True
