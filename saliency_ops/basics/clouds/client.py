"""What differs from cloud to cloud."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class Status:
    """What `os.stat` would say of an object, and its ETag."""

    st_size: int
    st_mtime: float
    etag: str = ""


class NoConditionalWrites(OSError):
    """The server says that it cannot create an object only if there is none."""


@dataclass(frozen=True)
class Client(ABC):
    """Bytes go through fsspec. Its `info` and `find` take up to four requests, and some of them take an error for a
    missing file, so each cloud has a `head` and an `objects` of its own."""

    account: str | None  # only Azure has containers of one name in many accounts

    settings: ClassVar[str]  # what to check if the server refuses us, or cannot be reached
    packages: ClassVar[tuple[str, ...]]  # whose errors mean a failed request
    read_options: ClassVar[dict[str, Any]] = {}
    write_options: ClassVar[dict[str, Any]] = {}

    @property
    @abstractmethod
    def files(self) -> Any:
        """fsspec's file system, of which it keeps one for equal arguments. It must cache no listing, since other
        writers add files all the time."""

    @abstractmethod
    def head(self, bucket: str, key: str) -> Status: ...

    @abstractmethod
    def objects(self, bucket: str, prefix: str, page_size: int) -> Iterator[tuple[str, Status]]:
        """By key, with one request for each page. The key of a folder's marker ends in a slash."""

    def check(self, bucket: str) -> None:
        """Raises FileNotFoundError if there is no such bucket."""
        next(self.objects(bucket, "", 1), None)

    def write(self, name: str, data: bytes, replace: bool) -> None:
        """Unless it is to `replace`, it raises FileExistsError if another writer has won."""
        self.files.pipe_file(name, data, mode="overwrite" if replace else "create", **self.write_options)

    def kind_of(self, error: Exception) -> type[OSError] | None:
        """The error that a disk would raise, or None if this is no failed request."""
        if type(error).__module__.startswith(("aiohttp", *self.packages)):
            return ConnectionError
        return type(error) if isinstance(error, OSError) else None
