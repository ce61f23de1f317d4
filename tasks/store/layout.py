"""A store: its marker, and its records and tables by path. Paths are relative to its root, so that it can be moved."""

import json
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from saliency_ops.errors import InputError, RunError
from saliency_ops.s3 import S3Path, is_url
from saliency_ops.tasks.store.backends import Backend, Bucket, Folder, Listing, Mending, Rehearsal

if TYPE_CHECKING:
    import pyarrow as pa

M = TypeVar("M", bound=BaseModel)

FORMAT = 1
DEFAULT_STORE = "saliency-store"
MARKER = "store.json"
REPAIR = "`saliency verify` has a store's damaged or missing files made again."
READERS = 16  # threads: on an object store every request is mostly waiting
_OWN_FOLDERS = "attempts corpus forgotten frequencies log manifests runs schemas series sources".split()  # noqa: SIM905


class Damaged(RunError):
    def __init__(self, url: str) -> None:
        super().__init__(url)

    def __str__(self) -> str:
        return f"{self.args[0]} is damaged. {REPAIR}"


@dataclass(frozen=True)
class Store:
    backend: Backend

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> "Store":
        """The store that is at this location, or could be made there. Writes nothing."""
        if is_url(location):
            store = cls(Bucket(S3Path.at(str(location), "store")))
        elif (root := Path(location).expanduser().resolve()).exists() and not root.is_dir():
            raise InputError(f"The store {location} is a file, not a folder.")
        else:
            store = cls(Folder(root))
        if store.exists() and (found := store.marker()["format"]) > FORMAT:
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

    def rehearsal(self) -> "Store":
        return Store(Rehearsal(self.backend))

    def mending(self, paths: Iterable[str]) -> "Store":
        return Store(Mending(self.backend, frozenset(paths)))

    def exists(self) -> bool:
        return self.has(MARKER)

    def marker(self) -> dict[str, Any]:
        try:
            marker = dict(json.loads(self.backend.read(MARKER)))
            return marker | {"format": int(marker["format"])}
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.url(MARKER)} is damaged, or is not the marker of a store.") from None

    def check_writable(self) -> None:
        if isinstance(self.backend, Folder):
            nearest = next(path for path in (self.backend.root, *self.backend.root.parents) if path.exists())
            if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise InputError(f"The store {self} cannot be written: {nearest} is not a writable folder.")
        if not self.exists():
            taken = [name for name in ("views.sql", *_OWN_FOLDERS) if self.has(name) or self.list(name)]
            if "schemas" in taken and self._has_only_our_schemas():
                taken.remove("schemas")
            if taken and not self.exists():  # another audit may have made it a store meanwhile
                raise InputError(f"{self} is not a store, and has its own {taken[0]}. Give --store another folder.")

    def _has_only_our_schemas(self) -> bool:
        """As a store has that is being made, or whose maker was killed."""
        from saliency_ops.tasks.store.schemas import TABLES

        found, ours = self.list("schemas"), {f"schemas/{name}.parquet" for name in TABLES}
        return all(path in ours and not len(self.read_table(path)) for path in found)

    def url(self, path: str) -> str:
        return f"{self}/{path}"

    def part(self, part_id: str) -> str:
        return f"corpus/{part_id}.parquet"

    def run(self, run_id: str) -> str:
        return f"runs/{run_id}"

    def report(self, run_id: str) -> str:
        return f"{self.run(run_id)}/report.html"

    def has(self, path: str) -> bool:
        return self.backend.has(path)

    def list(self, folder: str) -> Listing:
        """The finished files below it."""
        return {path: status for path, status in self.backend.list(folder).items() if not path.endswith(".tmp")}

    def list_all(self) -> Listing:
        """Temporary files too, but nothing that a user has put beside the store's own folders."""
        return {path: status for folder in _OWN_FOLDERS for path, status in self.backend.list(folder).items()}

    def delete(self, paths: Iterable[str]) -> None:
        self.backend.delete(paths)

    def publish_text(self, path: str, text: str, replace: bool = False) -> bool:
        return self.backend.write(path, text.encode(), replace)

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

    def read_records(self, paths: Iterable[str], kind: type[M]) -> dict[str, M]:
        """Without those that have been deleted since they were listed."""

        def read(path: str) -> tuple[str, M | None]:
            try:
                return path, self.read_record(path, kind)
            except FileNotFoundError:
                return path, None

        with ThreadPoolExecutor(READERS) as threads:
            return {path: record for path, record in threads.map(read, paths) if record is not None}

    def publish_table(self, path: str, table: "pa.Table", replace: bool = False, **options: Any) -> bool:
        import pyarrow as pa
        import pyarrow.parquet as pq

        if {"scores", "score_sum"} & {*table.column_names}:  # all distinct, they would grow by half
            options["use_dictionary"] = False
        pq.write_table(table, sink := pa.BufferOutputStream(), compression="zstd", write_page_checksum=True, **options)
        return self.backend.write(path, sink.getvalue().to_pybytes(), replace)

    def read_table(self, path: str, columns: Iterable[str] | None = None, where: Any = None) -> "pa.Table":
        import pyarrow as pa
        import pyarrow.parquet as pq

        source, names = pa.BufferReader(self.backend.read(path)), None if columns is None else [*columns]
        with self.decoding(path):
            return pq.read_table(source, columns=names, filters=where, page_checksum_verification=True)

    @contextmanager
    def decoding(self, path: str) -> Iterator[None]:
        """Arrow raises a bare OSError, with no number and no cause, for bytes that it cannot decode."""
        import pyarrow as pa

        try:
            yield
        except (pa.ArrowInvalid, OSError) as error:
            if isinstance(error, OSError) and (type(error) is not OSError or error.errno or error.__cause__):
                raise
            raise Damaged(self.url(path)) from error
