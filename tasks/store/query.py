"""DuckDB with the views over a store. It runs the script that the store holds for any other client."""

import json
import os
import tempfile
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from saliency_ops import s3, sql
from saliency_ops.errors import InputError, first_line
from saliency_ops.tasks.store.journal import newest_paths
from saliency_ops.tasks.store.layout import DEFAULT_STORE, READERS, REPAIR, Store


def connect(store: str | os.PathLike[str] = DEFAULT_STORE, *, superseded: bool = False) -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB connection whose views show the runs that the store has finished by now.

    `superseded` adds those that a later run of the same series and window has replaced.
    """
    found = Store.existing(store)
    log = _newest_records(found, "log")  # first, so that every run that it names has its manifest
    try:
        return open_views(found, _newest_records(found, "manifests"), log, superseded)
    except duckdb.Error as error:
        raise InputError(f"The store {store} is damaged: {first_line(error)} {REPAIR}") from error


def open_run(store: Store, *run_ids: str) -> duckdb.DuckDBPyConnection:
    """The views over only these finished runs, current or not."""
    manifests = [text for run_id in run_ids for text in _newest_records(store, f"manifests/{run_id}")]
    return open_views(store, manifests, superseded=True)


def open_views(
    store: Store, manifests: Sequence[str], log: Sequence[str] = (), superseded: bool = False
) -> duckdb.DuckDBPyConnection:
    """The views over these manifests or drafts."""
    connection = new_connection(store)
    connection.execute(f"set variable store = {quoted(str(store))}; set variable superseded = {superseded}")
    for name, records in ("manifests", manifests), ("log", log):
        connection.execute(f"set variable saliency_{name} = [{', '.join(map(quoted, records))}]::varchar[]")
    # A cursor sees neither its connection's temporary objects nor its variables, so ours are permanent and spelled out.
    connection.execute(_permanent(sql.read("store/find_root") + sql.read("store/read_manifests")))
    connection.execute(_permanent(sql.definitions()))
    _show(connection, _listed_files(connection))
    return connection


@contextmanager
def only_shards(views: duckdb.DuckDBPyConnection, names: Collection[str]) -> Iterator[None]:
    """For a while, the views show only the documents and scores in the files of these names."""
    files = _listed_files(views)
    narrowed = {
        table: [path for path in files[table] if path.rpartition("/")[2] in names] for table in ("documents", "scores")
    }
    _show(views, narrowed)
    try:
        yield
    finally:
        _show(views, files)


def _listed_files(views: duckdb.DuckDBPyConnection) -> dict[str, list[str]]:
    ((files,),) = views.execute("select getvariable('saliency_files')").fetchall()
    return dict(files)


def _show(views: duckdb.DuckDBPyConnection, files: Mapping[str, Sequence[str]]) -> None:
    """Each list is one string, since DuckDB copies a macro's whole tree wherever a view uses it."""
    lists = " ".join(f"when {quoted(name)} then {quoted(json.dumps(paths))}" for name, paths in files.items())
    views.execute(f"create or replace macro _files(name) as (case name {lists} end)::json::varchar[]")


def new_connection(store: Store | None = None) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(Path(tempfile.gettempdir()) / f"saliency-{uuid.uuid4().hex}"),
        }
    )
    connection.execute("set enable_progress_bar = false")
    if store and s3.is_url(str(store)):
        from saliency_ops.tasks.store.snapshot import Snapshot

        connection.register_filesystem(Snapshot(str(store)))  # in place of the httpfs extension, which is a download
    return connection


def views_script() -> str:
    steps = ("find_root", "find_manifests", "read_manifests")
    return "\n".join([*(sql.read(f"store/{step}") for step in steps), sql.definitions(), sql.read("store/show_files")])


def quoted(text: str) -> str:
    """A string literal, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def _newest_records(store: Store, folder: str) -> list[str]:
    """What store/find_manifests.sql finds, without reading the older ones."""

    def read(path: str) -> str | None:
        with suppress(FileNotFoundError):  # a retired run that has just been deleted
            try:
                json.loads(text := store.backend.read(path).decode())
            except ValueError:
                raise InputError(f"The store is damaged: {store.url(path)} is not JSON. {REPAIR}") from None
            return text
        return None

    with ThreadPoolExecutor(READERS) as threads:
        return list(filter(None, threads.map(read, newest_paths(store.list(folder)).values())))


def _permanent(script: str) -> str:
    return script.replace("create or replace temp ", "create or replace ")
