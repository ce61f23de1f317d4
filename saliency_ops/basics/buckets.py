"""Objects in a cloud's bucket, as paths. Credentials and endpoints come from each cloud's own settings."""

import io
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Any

from saliency_ops.basics.clouds import CLOUDS, Cloud
from saliency_ops.basics.clouds.client import Client
from saliency_ops.basics.clouds.client import Status as Status
from saliency_ops.basics.errors import InputError, first_line

_BLOCK_BYTES = 5 << 20  # what a small read fetches ahead
_WHOLE_BYTES = 1 << 20  # an object up to this size is fetched whole, since a request costs more than its bytes
_MOST_KEPT = 64  # of such objects, if they never change
_PAGE_SIZE = 1000  # the most that every cloud lists at once
_AZURE = "|".join(CLOUDS["abfs"].schemes)
_IN_ACCOUNT = re.compile(rf"({_AZURE})://([a-z\d$-]+)@([a-z\d]+)\.(?:dfs|blob)\.core\.windows\.net(?=/|$)")
_WITH_CONTAINER = re.compile(rf"^({_AZURE})://([a-z\d$-]+)@[a-z\d.]+(?=/|$)")  # whose @ marks no user
_IN_BUCKET = re.compile(r"(\w+)://([\w$][\w.-]*)()(?=/|$)")
_WITH_SECRET = re.compile(
    r"\s*[\w+.:-]+://([^/]*@|[^/:]*:(?!\d+(/[^@]*)?$).*@|.*\?(.*&)?sig=)"
    r"|\s*[\w+.:-]+://.*\?.*(signature|credential|token|key|secret|password)\w*="
    r"|\s*(\w+=.*;)?(AccountKey|SharedAccessSignature)=",
    re.I,
)
# `a//b` and `a/./b` are other keys than `a/b`. A path would drop those parts, so it holds these in their place.
_STAND_INS = {"": "\N{FULLWIDTH SOLIDUS}", ".": "\N{FULLWIDTH FULL STOP}"}
_STOOD_FOR = {stand_in: part for part, stand_in in _STAND_INS.items()}


class BucketPath(PurePosixPath):
    """/SCHEME:ACCOUNT/BUCKET/KEY, with the few methods of a `Path` that we need. Only Azure's may have an account."""

    @classmethod
    def at(cls, url: str, noun: str) -> "BucketPath":
        """What a user has typed, in a bucket that exists."""
        exact = cls.exactly(url.rstrip("/"), noun)
        path = cls(*(part for part in exact.parts if part not in _STOOD_FOR))
        _check_bucket(cls(*path.parts[:3]))
        # A doubled slash is a slip of the user's, unless there are such keys.
        return exact if exact != path and exact._has_keys(re.split(r"[*?\[]", exact.key)[0]) else path

    @classmethod
    def exactly(cls, url: str, noun: str = "path") -> "BucketPath":
        """It asks no server."""
        refuse_credentials(url, noun)
        if not (cloud := CLOUDS.get(url.partition(":")[0])):
            raise InputError(f"The {noun} {url} is a URL, and only s3://, gs:// and abfs:// are served.")
        found = _IN_ACCOUNT.match(url) or _IN_BUCKET.match(url)
        if not found or (cloud is CLOUDS["abfs"] and "." in found[2]):
            raise InputError(f"The {noun} {url} is a URL, and not of the form {cloud.form}.")
        bucket = cls("/", f"{cloud.schemes[0]}:{found[3]}", found[2])
        return bucket._with_key(key[1:]) if (key := url[found.end() :]) else bucket

    def _with_key(self, key: str) -> "BucketPath":
        return BucketPath(*self.parts[:3], *(_STAND_INS.get(part, part) for part in key.split("/")))

    @property
    def cloud(self) -> Cloud:
        return CLOUDS[self.parts[1].partition(":")[0]]

    @property
    def client(self) -> Client:
        return self.cloud.client(self.parts[1].partition(":")[2] or None)

    @property
    def bucket(self) -> str:
        return "".join(self.parts[2:3])

    @property
    def key(self) -> str:
        return "/".join(_STOOD_FOR.get(part, part) for part in self.parts[3:])

    @property
    def name(self) -> str:
        return super().name if self.bucket else ""

    @property
    def in_fsspec(self) -> str:
        return f"{self.bucket}/{self.key}"

    @property
    def url(self) -> str:
        scheme, _, account = "".join(self.parts[1:2]).partition(":")
        host = f"@{account}.dfs.core.windows.net" if account else ""
        return f"{scheme}://{self.bucket}{host}" + (f"/{self.key}" if self.parts[3:] else "")

    def __fspath__(self) -> str:
        raise TypeError(f"{self.url} is not a local file")

    def __format__(self, _: str) -> str:
        return self.url

    def absolute(self) -> "BucketPath":
        return self

    resolve = absolute

    def is_near(self, url: str) -> bool:
        """Whether the URL lies in the same cloud and account. A corpus must not send our credentials to another."""
        with suppress(InputError):
            return BucketPath.exactly(url).parts[:2] == self.parts[:2]
        return False

    def follow(self, relative: str) -> "BucketPath":
        """Where a path that may hold `..` leads from this folder, in the same cloud and account."""
        inside = posixpath.normpath(posixpath.join("/", *self.parts[2:], relative))
        return BucketPath(*self.parts[:2], inside.lstrip("/"))

    @contextmanager
    def reaching(self) -> Iterator[Client]:
        """The client's own errors become the OSErrors that a disk would raise."""
        client = self.client
        try:
            yield client
        except Exception as error:
            if not (kind := client.kind_of(error)):
                raise
            said = "No such object" if kind is FileNotFoundError else getattr(error, "strerror", None)
            said, secrets = re.subn(r"\?\S*sig=\S*", "", said or first_line(error))  # a SAS token, in a request's URL
            hint = f". Check {client.settings}." if kind is PermissionError else ""
            raise kind(f"{self.url}: {said.rstrip('.')}{hint}") from (None if secrets else error)

    def stat(self) -> Status:
        with self.reaching() as client:
            return client.head(self.bucket, self.key)

    def is_file(self) -> bool:
        try:
            return bool(self.key and self.stat())
        except FileNotFoundError:
            return False

    def is_dir(self) -> bool:
        return not self.key or self._has_keys(self._prefix)

    def open(self, mode: str = "rb", lasting: Status | None = None) -> io.BufferedReader:
        """For reading. `lasting` is the status of an object that is known never to change."""
        stream = _Stream(self, lasting or self.stat(), may_change=not lasting)
        return io.BufferedReader(stream, max(1, min(stream.status.st_size, _BLOCK_BYTES)))

    def read_bytes(self, start: int | None = None, end: int | None = None) -> bytes:
        with self.reaching() as client:
            return bytes(client.files.cat_file(self.in_fsspec, start=start, end=end, **client.read_options))

    def write_bytes(self, data: bytes, replace: bool) -> None:
        """Unless it is to `replace`, this raises FileExistsError if the object exists."""
        with self.reaching() as client:
            client.write(self.in_fsspec, data, replace)

    def unlink(self) -> None:
        """It need not exist."""
        with suppress(FileNotFoundError), self.reaching() as client:
            client.files.rm_file(self.in_fsspec)

    def below(self, start: str = "") -> Iterator[tuple["BucketPath", Status]]:
        """Every object under this prefix whose name from there on has this start."""
        with self.reaching() as client:
            for key, status in client.objects(self.bucket, self._prefix + start, _PAGE_SIZE):
                if not key.endswith("/"):
                    yield self._with_key(key), status

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.parts[3:] else ""

    def _has_keys(self, prefix: str) -> bool:
        with self.reaching() as client:
            return any(client.objects(self.bucket, prefix, 1))


class _Stream(io.RawIOBase):
    """Never gives parts of two versions of an object."""

    def __init__(self, path: BucketPath, status: Status, may_change: bool) -> None:
        self._path, self.status, self._may_change = path, status, may_change
        self._position, self._whole = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        if (position := offset + (0, self._position, self.status.st_size)[whence]) < 0:
            raise OSError(f"{self._path} has no byte {position}")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._next(self.status.st_size)

    def _next(self, count: int) -> bytes:
        size = self.status.st_size
        start, end = self._position, min(self._position + count, size)
        if start >= end:
            return b""
        if size <= _WHOLE_BYTES:
            if not self._whole:
                self._whole = self._path.read_bytes() if self._may_change else _kept(self._path, self.status.etag)
            data, has_changed = self._whole[start:end], len(self._whole) != size
        else:
            data = self._path.read_bytes(start, end)
            has_changed = len(data) != end - start or (self._may_change and self._path.stat().etag != self.status.etag)
        if has_changed:
            raise ConnectionError(f"{self._path} was replaced while it was read, or is served in another encoding.")
        self._position = end
        return data


@lru_cache(_MOST_KEPT)
def _kept(path: BucketPath, _etag: str) -> bytes:
    """The stages of a run each open its views anew, and read the same small tables."""
    return path.read_bytes()


def is_url(location: object) -> bool:
    return isinstance(location, str) and "://" in location


def refuse_credentials(value: str, noun: str) -> None:
    """URLs are kept in manifests and shown in logs, so one that may hold a secret is not even repeated."""
    if _WITH_SECRET.match(_WITH_CONTAINER.sub(r"\1://\2", value)):
        raise InputError(
            f"The URL of the {noun} seems to hold credentials. Leave them out: a bucket's come from its cloud's own"
            " settings, such as AWS_ACCESS_KEY_ID, GOOGLE_APPLICATION_CREDENTIALS or AZURE_STORAGE_SAS_TOKEN, and"
            " Ray's from RAY_AUTH_TOKEN."
        )


@cache
def _check_bucket(bucket: BucketPath) -> None:
    try:
        with bucket.reaching() as client:
            client.check(bucket.bucket)
    except PermissionError:
        pass  # a policy may allow a prefix and not its bucket
    except FileNotFoundError:
        raise InputError(f"The bucket {bucket} does not exist.") from None
    except OSError as error:
        raise OSError(f"{error}. Check {bucket.client.settings}.") from error
