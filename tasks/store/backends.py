"""Where a store's bytes lie. Paths are relative to its root, and every file appears whole or not at all."""

import os
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from saliency_ops.basics.buckets import BucketPath, Status
from saliency_ops.basics.clouds.client import NoConditionalWrites
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.store.paths import ATTEMPTS, CORPUS, KEYS, MARKER, rewrites, temporary
from saliency_ops.tasks.store.publish import lets_the_first_writer_win, publish

Listing = dict[str, Status]


class Backend(ABC):
    @property
    @abstractmethod
    def location(self) -> str: ...

    @abstractmethod
    def has(self, path: str) -> bool: ...

    @abstractmethod
    def open(self, path: str) -> BinaryIO: ...

    def file_mode(self) -> int:
        """For a local file that holds some of the store's text."""
        return 0o666

    def read(self, path: str) -> bytes:
        with self.open(path) as file:
            return file.read()

    def table_or_rewrites(self, path: str) -> Iterable[str]:
        """Its first version if that is there, and otherwise the later ones."""
        return [path] if self.has(path) else self.list(rewrites(path))

    def check_first_writer_wins(self) -> None:  # noqa: B027
        """Raises InputError if not. So do `write` and `delete`, and only a process's first call costs anything."""

    @abstractmethod
    def write(self, path: str, data: bytes, replace: bool) -> bool:
        """Returns whether it did. Unless it is to `replace`, the first writer wins."""

    @abstractmethod
    def list(self, folder: str) -> Listing:
        """Every file below it, temporary ones too."""

    @abstractmethod
    def delete(self, paths: Iterable[str]) -> None: ...


@dataclass(frozen=True)
class Folder(Backend):
    root: Path

    @property
    def location(self) -> str:
        return str(self.root)

    def has(self, path: str) -> bool:
        return (self.root / path).exists()

    def open(self, path: str) -> BinaryIO:
        return (self.root / path).open("rb")

    def write(self, path: str, data: bytes, replace: bool) -> bool:
        self.check_first_writer_wins()
        try:
            return publish(self.root / path, lambda partial: partial.write_bytes(data), replace, self.file_mode())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.root / path)) from error

    def file_mode(self) -> int:
        """Whoever cannot read the store's marker gets no permission on its other files."""
        marker = (self.root / MARKER).stat().st_mode if self.has(MARKER) else 0o666
        return 0o600 | (0o060 if marker & stat.S_IRGRP else 0) | (0o006 if marker & stat.S_IROTH else 0)

    def list(self, folder: str) -> Listing:
        """With plain strings, since the explorer lists a store's records for every page."""
        found, root = {}, f"{self.root}/".replace("//", "/")
        for parent, _, names in os.walk(self.root / folder, onerror=_unless_gone):
            for path in (f"{parent}/{name}" for name in names):
                with suppress(FileNotFoundError):  # a temporary file that has just been published
                    status = os.stat(path)  # noqa: PTH116
                    found[path.removeprefix(root)] = Status(status.st_size, status.st_mtime)
        return found

    def delete(self, paths: Iterable[str]) -> None:
        for path in map(Path, paths):
            self.check_first_writer_wins()
            (self.root / path).unlink(missing_ok=True)
            with suppress(OSError):  # as far up as the folders are empty, but for the top one, which writers share
                for parent in path.parents[:-2]:
                    (self.root / parent).rmdir()

    def check_first_writer_wins(self) -> None:
        with suppress(OSError):  # the write reports a full disk itself, and `prune` must still be able to empty one
            if not _has_exclusive_names(self.root):
                raise _unsafe(self, "its file system has neither hard links nor a rename that never replaces")


@dataclass(frozen=True)
class Bucket(Backend):
    root: BucketPath

    @property
    def location(self) -> str:
        return self.root.url

    def has(self, path: str) -> bool:
        return (self.root / path).is_file()

    def open(self, path: str) -> BinaryIO:
        return (self.root / path).open()

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def table_or_rewrites(self, path: str) -> Iterable[str]:
        """In one request. A table's name sorts before that of its rewrites, so it is looked for first here too."""
        table = self.root / path
        found = [str(each.relative_to(self.root)) for each, _ in table.parent.below(f"{table.stem}.")]
        return [path] if path in found else [each for each in found if each.startswith(f"{rewrites(path)}/")]

    def write(self, path: str, data: bytes, replace: bool) -> bool:
        self.check_first_writer_wins()
        try:
            (self.root / path).write_bytes(data, replace)
        except FileExistsError:
            return False
        except OSError:
            # An upload in parts can fail in other ways when a rival's ends. What counts is whether there is a file now.
            if replace or not self.has(path):
                raise
            return False
        return True

    def list(self, folder: str) -> Listing:
        return {str(path.relative_to(self.root)): status for path, status in (self.root / folder).below()}

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.check_first_writer_wins()
            (self.root / path).unlink()

    def check_first_writer_wins(self) -> None:
        if not _has_conditional_writes(self.root):
            raise _unsafe(self, "its server does not honour conditional writes")


@dataclass(frozen=True)
class DryRun(Backend):
    """Reads a real store, and keeps what is written in memory. Of the corpus it keeps only the names."""

    real: Backend
    _written: dict[str, bytes] = field(default_factory=dict)

    @property
    def location(self) -> str:
        return self.real.location

    def has(self, path: str) -> bool:
        return path in self._written or self.real.has(path)

    def open(self, path: str) -> BinaryIO:
        return BytesIO(self._written[path]) if path in self._written else self.real.open(path)

    def write(self, path: str, data: bytes, replace: bool) -> bool:
        if is_written := replace or not self.has(path):
            self._written[path] = b"" if path.startswith((CORPUS, KEYS)) else data
        return is_written

    def list(self, folder: str) -> Listing:
        now = time.time()
        own = {
            path: Status(len(data), now - 1) for path, data in self._written.items() if path.startswith(f"{folder}/")
        }
        return self.real.list(folder) | own

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._written.pop(path, None)


@cache
def _has_exclusive_names(root: Path) -> bool:
    folder = root / ATTEMPTS  # where `prune` finds what a kill leaves
    return lets_the_first_writer_win(next(path for path in (folder, *folder.parents) if path.exists()))


@cache
def _has_conditional_writes(root: BucketPath) -> bool:
    """With a key of its own, since servers make the writers of one key take turns."""
    (probe := root / temporary(ATTEMPTS)).write_bytes(b"", replace=True)
    try:
        for _ in range(2):  # `prune` or `forget` may have swept it away just before the first
            probe.write_bytes(b"", replace=False)
    except (FileExistsError, NoConditionalWrites) as refusal:
        return isinstance(refusal, FileExistsError)
    finally:
        probe.unlink()
    return False


def _unsafe(backend: Backend, cause: str) -> InputError:
    return InputError(
        f"The store {backend.location} cannot be written: {cause}, so racing writers could undo each other's work. Give"
        " --store another place. A store that is here can still be read: copy it there whole, and then delete this one."
    )


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
