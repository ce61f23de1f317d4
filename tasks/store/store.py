"""A store: its marker, and its records and tables by path.

A table never changes once it is written. Repair and erasure write a new *version* of it under a new name. Code names
a table by its original path, and the store finds the version that is there.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from saliency_ops.basics.buckets import BucketPath, is_url
from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.backends import Backend, Bucket, DryRun, Folder, Listing
from saliency_ops.tasks.store.schemas import TABLES, write_options

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")

FORMAT = 1
REPAIR = "`saliency verify` has a store's damaged or missing files made again."
READERS = 16  # threads: on an object store every request is mostly waiting


class Damaged(RunError):
    def __str__(self) -> str:
        return f"{self.args[0]} is damaged. {REPAIR}"


@dataclass(frozen=True)
class Store:
    backend: Backend
    outdated: frozenset[str] = frozenset()  # versions that a repair is replacing; they count as missing

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> "Store":
        """The store that is at this location, or could be made there. Writes nothing."""
        if is_url(location):
            store = cls(Bucket(BucketPath.at(str(location), "store")))
        elif re.match(r"\w{2,}:/", str(location)) and not Path(location).exists():
            raise InputError("The store looks like a URL with one slash. Write two, or ./ before a folder's name.")
        elif (root := Path(location).expanduser().resolve()).exists() and not root.is_dir():
            raise InputError(f"The store {location} is a file, not a folder.")
        else:
            store = cls(Folder(root))
        with suppress(FileNotFoundError, NotADirectoryError):
            if (found := store.marker()["format"]) > FORMAT:
                raise InputError(
                    f"The store {store} has format {found}, and this release reads {FORMAT}. Upgrade saliency-ops."
                )
        return store

    @classmethod
    def existing(cls, location: str | os.PathLike[str]) -> "Store":
        if not (store := cls.at(location)).exists():
            raise InputError(f"There is no store at {location}. Run `saliency audit` first, or name it with --store.")
        return store

    def __str__(self) -> str:
        return self.backend.location

    def url(self, path: str) -> str:
        return f"{self}/{path}"

    def dry_run(self) -> "Store":
        """The same store, but what is written to it stays in memory."""
        return replace(self, backend=DryRun(self.backend))

    def exists(self) -> bool:
        return self.backend.has(paths.MARKER)

    def marker(self) -> dict[str, Any]:
        text = self.backend.read(paths.MARKER)
        try:
            marker = dict(json.loads(text))
            return marker | {"format": int(marker["format"])}
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.url(paths.MARKER)} is damaged, or is not the marker of a store.") from None

    def check_writable(self) -> None:
        if isinstance(self.backend, Folder):
            nearest = next(path for path in (self.backend.root, *self.backend.root.parents) if path.exists())
            if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise InputError(f"The store {self} cannot be written: {nearest} is not a writable folder.")
        if self.exists():
            return
        taken = [name for name in (paths.VIEWS, *paths.FOLDERS) if self.has(name) or self.list(name)]
        # A store that is being made, or whose maker was killed, has our empty tables and nothing else.
        ours = set(map(paths.schema, TABLES))
        if taken == [paths.SCHEMAS] and all(path in ours and not self.read_table(path) for path in self.list(*taken)):
            return
        if taken and not self.exists():  # another audit may have made it a store meanwhile
            raise InputError(f"{self} is not a store, and has its own {taken[0]}. Give --store another folder.")

    def _version(self, path: str) -> str | None:
        if not path.endswith(".parquet"):
            return path if path not in self.outdated and self.backend.has(path) else None
        found = self.list(paths.rewrites(path)) if path in self.outdated else self.backend.table_or_rewrites(path)
        return max(filter(self._counts, found), default=None)

    def _counts(self, path: str) -> bool:
        return not (path.endswith(".tmp") or path in self.outdated)

    def has(self, path: str) -> bool:
        return self._version(path) is not None

    def versions(self, *folders: str) -> dict[str, list[str]]:
        """The names that each file below these folders has, oldest first, by its original path."""
        found = defaultdict[str, list[str]](list)
        for name in sorted(name for folder in folders for name in self.list(folder)):
            found[paths.original(name)].append(name)
        return dict(found)

    def list(self, folder: str) -> Listing:
        """The finished files below it."""
        return {path: status for path, status in self.backend.list(folder).items() if self._counts(path)}

    def list_all(self) -> Listing:
        """Temporary files too, but nothing that a user has put beside the store's own folders."""
        return {path: status for folder in paths.FOLDERS for path, status in self.backend.list(folder).items()}

    def delete(self, names: Iterable[str]) -> None:
        self.backend.delete(names)

    def publish_text(self, path: str, text: str, replace: bool = False) -> bool:
        """Returns whether it wrote the file. Unless it is to `replace`, the first writer wins."""
        return self.publish_bytes(path, text.encode(), replace)

    def publish_bytes(self, path: str, data: bytes, replace: bool = False) -> bool:
        return self.backend.write(path, data, replace)

    def publish_record(self, path: str, record: BaseModel, replace: bool = False) -> bool:
        return self.publish_text(path, record.model_dump_json(indent=1), replace)

    def settle(self, path: str, proposed: M) -> M:
        """The record that is there, which is the proposed one if there was none."""
        return proposed if self.publish_record(path, proposed) else self.read_record(path, type(proposed))

    def read_record(self, path: str, kind: type[M]) -> M:
        try:
            return kind.model_validate_json(self.backend.read(path))
        except ValidationError as error:
            raise Damaged(self.url(path)) from error

    def read_records(self, names: Iterable[str], kind: type[M], skip_damaged: bool = False) -> dict[str, M]:
        """By path. Those that do not exist are left out, since a prune may delete them at any time."""

        def read(path: str) -> tuple[str, M | None]:
            with suppress(FileNotFoundError, Damaged) if skip_damaged else suppress(FileNotFoundError):
                return path, self.read_record(path, kind)
            return path, None

        with ThreadPoolExecutor(READERS) as threads:
            return {path: record for path, record in threads.map(read, names) if record is not None}

    def publish_table(self, path: str, table: pa.Table) -> bool:
        """The first writer wins. Returns whether that was this call."""
        if self.has(path):
            return False
        replaced = [name for name in self.outdated if paths.original(name) == path]
        pq.write_table(table, sink := pa.BufferOutputStream(), **write_options(table.schema))
        name = paths.next_version(max(replaced)) if replaced else path
        return self.backend.write(name, sink.getvalue().to_pybytes(), replace=False)

    def rewrite(self, name: str, change: Callable[[pa.Table], pa.Table]) -> bool:
        """Publish what `change` makes of this version of a table as the next one, unless it changes nothing."""
        while not (changed := change(table := self.read_table(name))).equals(table):
            if self.publish_table(name := paths.next_version(name), changed):
                return True
        return False

    def _fetch(self, path: str, fetch: Callable[[str], T]) -> T:
        """Most tables have just their first version, so that is tried before any is looked for."""
        if path not in self.outdated:
            with suppress(FileNotFoundError):
                return fetch(path)
        with suppress(FileNotFoundError):  # an erasure has replaced it just now
            return fetch(self._version(path) or path)
        return fetch(self._version(path) or path)

    @contextmanager
    def open_table(self, path: str) -> Iterator[BinaryIO]:
        file = self._fetch(path, self.backend.open)
        with self._decoding(path), file:
            yield file

    @contextmanager
    def _decoding(self, path: str) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, OSError) as error:
            # Arrow raises a bare OSError, with no number and no cause, for bytes that it cannot decode.
            if isinstance(error, OSError) and (type(error) is not OSError or error.errno or error.__cause__):
                raise
            raise Damaged(self.url(path)) from error

    def read_table(self, path: str, columns: Iterable[str] | None = None, where: Any = None) -> pa.Table:
        source = pa.BufferReader(self._fetch(path, self.backend.read))
        with self._decoding(path):
            names = None if columns is None else [*columns]
            return pq.read_table(source, columns=names, filters=where, page_checksum_verification=True)
