"""DuckDB with the views over a store. It runs the script that the store holds for any other client."""

import json
import os
import re
import tempfile
import threading
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import duckdb
import pyarrow.parquet as pq

from saliency_ops import sql
from saliency_ops.basics import buckets
from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.tasks.settings import DEFAULT_STORE
from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.decisions import decision_files
from saliency_ops.tasks.store.journal import newest_paths
from saliency_ops.tasks.store.manifest import Manifest, StoredFile, newest_versions
from saliency_ops.tasks.store.schemas import TABLES
from saliency_ops.tasks.store.store import READERS, REPAIR, Store

T = TypeVar("T")
Views = duckdb.DuckDBPyConnection


def _made_once(make: Callable[..., T]) -> Callable[..., T]:
    """`cache` alone lets two threads make one each, and the folder that it then drops would go while it is in use."""
    cached, lock = cache(make), threading.Lock()

    def made(*arguments: str) -> T:
        with lock:
            return cached(*arguments)

    return made


def connect(store: str | os.PathLike[str] = DEFAULT_STORE, *, superseded: bool = False) -> Views:
    """An in-memory DuckDB connection whose views show the runs that the store has finished by now.

    `superseded` adds those that a later run of the same series and window has replaced.
    """
    found = Store.existing(store)
    # Each is read before the records that are written before it, so that all three fit together.
    erasing, log = _texts(found, found.list(paths.ERASING)), _newest(found, paths.LOG)
    try:
        return _open(found, _newest(found, paths.MANIFESTS), log, erasing, superseded)
    except duckdb.Error as error:
        raise InputError(f"The store {store} is damaged: {first_line(error)} {REPAIR}") from error


def open_run(store: Store, *run_ids: str) -> Views:
    """The views over only these finished runs, current or not."""
    erasing = _texts(store, store.list(paths.ERASING))
    manifests = [text for run_id in run_ids for text in _newest(store, paths.manifests(run_id))]
    return _open(store, manifests, erasing=erasing)


def open_manifests(store: Store, manifests: Sequence[Manifest]) -> Views:
    """The views over exactly these, each taken as its window's current run."""
    log = [json.dumps({"run_id": each.run.run_id}) for each in manifests]
    return _open(store, [each.model_dump_json() for each in manifests], log, _texts(store, store.list(paths.ERASING)))


def open_files(store: Store, run_id: str, files: Iterable[StoredFile]) -> Views:
    """The views over files that no manifest lists yet, for the later stages of their run."""
    listed = [file.model_dump() for file in newest_versions(store, files)]
    return _open(store, [json.dumps({"run": {"run_id": run_id}, "files": listed})])


def open_confined(store: Store, superseded: bool) -> Views:
    """The views of `connect`, on a connection that can read only their files, write none, and change no setting."""
    views = connect(str(store), superseded=superseded)
    files = [path for names in _listed_files(views).values() for path in names]
    # The views spell the store's own *, ? and [ in brackets, and DuckDB checks both spellings.
    plain = [re.sub(r"\[([*?\[])\]", r"\1", path) for path in files]
    views.execute(f"set allowed_paths = [{', '.join(map(quoted, {*files, *plain}))}]")
    views.execute("set enable_external_access = false; set lock_configuration = true")
    return views


def _open(
    store: Store, manifests: list[str], log: Sequence[str] = (), erasing: Sequence[str] = (), superseded: bool = True
) -> Views:
    views = new_connection(store)
    views.execute(f"attach {quoted(_defined_views(sql.definitions()))} as defined (read_only)")
    views.execute("copy from database defined to memory (schema); detach defined")
    decisions = _texts(store, decision_files(store))
    _read_records(views, str(store), superseded, manifests=manifests, log=log, erasing=erasing, decisions=decisions)
    _show(views, _listed_files(views))
    ((hidden,),) = views.execute("select getvariable('saliency_hidden')::json").fetchall()
    views.execute(f"create or replace macro _hidden() as {quoted(hidden)}::json::varchar[]")
    return views


@_made_once
def _defined_views(definitions: str) -> str:
    """A database with the views over no runs. Defining them takes seconds, and copying them a twentieth of that."""
    folder = _empty_tables(*TABLES).name
    path = str(Path(folder, f"{uuid.uuid4().hex}.duckdb"))
    with new_connection() as views:
        _read_records(views, folder, True, manifests=[], log=[], erasing=[], decisions=[])
        views.execute(_permanent(definitions))
        views.execute(f"attach {quoted(path)} as defined; copy from database memory to defined (schema)")
    return path


def _read_records(views: Views, store: str, superseded: bool, **records: Sequence[str]) -> None:
    views.execute(f"set variable store = {quoted(store)}; set variable superseded = {superseded}")
    for name, texts in records.items():
        views.execute(f"set variable saliency_{name} = [{', '.join(map(quoted, texts))}]::varchar[]")
    views.execute(f"set variable saliency_empty = {quoted(_empty_tables(*TABLES).name + '/')}")
    views.execute(_permanent(_steps("find_root", "read_manifests")))


def _permanent(script: str) -> str:
    """A cursor sees neither its connection's temporary objects nor its variables, so ours are permanent."""
    return script.replace("create or replace temp ", "create or replace ")


@_made_once
def _empty_tables(*names: str) -> tempfile.TemporaryDirectory[str]:
    """Our own copy of `schemas/`. A store that this release has not written to lacks the newest tables."""
    folder = tempfile.TemporaryDirectory(prefix="saliency-")
    for name in names:
        pq.write_table(TABLES[name].empty_table(), Path(folder.name, f"{name}.parquet"))
    return folder


@contextmanager
def only_shards(views: Views, shards: Collection[int]) -> Iterator[None]:
    """For a while, the views show only the documents and scores of these shards."""
    files = _listed_files(views)
    narrowed = {
        table: [path for path in files[table] if int(paths.name_of(path)) in shards]
        for table in ("documents", "scores")
    }
    _show(views, narrowed)
    try:
        yield
    finally:
        _show(views, files)


def _listed_files(views: Views) -> dict[str, list[str]]:
    ((files,),) = views.execute("select getvariable('saliency_files')").fetchall()
    return dict(files)


def _show(views: Views, files: Mapping[str, Sequence[str]]) -> None:
    """Each list is one string, since DuckDB copies a macro's whole tree wherever a view uses it."""
    lists = " ".join(f"when {quoted(name)} then {quoted(json.dumps(names))}" for name, names in files.items())
    views.execute(f"create or replace macro _files(name) as (case name {lists} end)::json::varchar[]")


def new_connection(store: Store | None = None) -> Views:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(Path(_empty_tables(*TABLES).name, uuid.uuid4().hex)),  # which only we can enter
        }
    )
    with suppress(duckdb.InvalidInputException):  # in a notebook without ipywidgets, where the bar is off already
        connection.execute("set enable_progress_bar = false")
    if store and buckets.is_url(str(store)):
        from saliency_ops.tasks.store.snapshot import Snapshot

        connection.register_filesystem(Snapshot(str(store)))  # in place of the httpfs extension, which is a download
    return connection


def views_script() -> str:
    return _steps("find_root", "find_manifests", "read_manifests") + sql.definitions() + _steps("show_files")


def _steps(*names: str) -> str:
    script = "".join(f"\n{sql.read(f'store/{name}')}\n" for name in names).lstrip()
    return script.replace("$tables", str(list(TABLES)))


def quoted(text: str) -> str:
    """A string literal, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def _newest(store: Store, folder: str) -> list[str]:
    """What store/find_manifests.sql finds, without reading the older records."""
    return _texts(store, newest_paths(store.list(folder)).values())


def _texts(store: Store, records: Iterable[str]) -> list[str]:
    def read(path: str) -> str | None:
        try:
            json.loads(text := store.backend.read(path).decode())
        except FileNotFoundError:  # it has just been deleted
            return None
        except ValueError:
            raise InputError(f"The store is damaged: {store.url(path)} is not JSON. {REPAIR}") from None
        return text

    with ThreadPoolExecutor(READERS) as threads:
        return list(filter(None, threads.map(read, records)))
