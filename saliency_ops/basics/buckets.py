"""Objects on S3, or on a server that speaks its protocol. Credentials and endpoint come from AWS's own settings."""

import io
import os
import posixpath
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from saliency_ops.basics.errors import InputError, first_line

SCHEME = "s3://"
_ATTEMPTS = 12  # with botocore's pauses, these outlast an outage of about a minute
_CONFLICT_PAUSES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20)  # the longest waits, in seconds, for a racing write to end
_BLOCK_BYTES = 5 << 20  # the least that an upload's part may have
_WITH_SECRET = re.compile(r"\w+://([^/]*@|[^/:]*:(?!\d+(/|$)).*@|.*\?.*(signature|credential|token|key)\w*=)", re.I)
_BUCKET = re.compile(r"s3://[\w.-]+(/|$)")
# `a//b` and `a/./b` are other keys than `a/b`. A path would drop those parts, so it holds these in their place.
_STAND_INS = {"": "\N{FULLWIDTH SOLIDUS}", ".": "\N{FULLWIDTH FULL STOP}"}
_STOOD_FOR = {stand_in: part for part, stand_in in _STAND_INS.items()}


@dataclass(frozen=True)
class Status:
    """What `os.stat` would say of an object, and its ETag."""

    st_size: int
    st_mtime: float
    etag: str = ""


class BucketPath(PurePosixPath):
    """/BUCKET/KEY, with the few methods of a `Path` that we need."""

    @classmethod
    def at(cls, url: str, noun: str) -> "BucketPath":
        refuse_credentials(url, noun)
        if not _BUCKET.match(url):
            raise InputError(
                f"The {noun} {url} is a URL, and not of the form s3://BUCKET/PATH. A server other than Amazon's goes in"
                " AWS_ENDPOINT_URL."
            )
        path = cls("/", url.removeprefix(SCHEME))
        _check_bucket(path.bucket)
        exact = cls._exactly(url.removeprefix(SCHEME).rstrip("/"))
        # A doubled slash is a slip of the user's, unless there are such keys.
        return exact if exact != path and exact._has_keys(re.split(r"[*?\[]", exact.key)[0]) else path

    @classmethod
    def _exactly(cls, name: str) -> "BucketPath":
        return cls("/", *(_STAND_INS.get(part, part) for part in name.split("/")))

    @property
    def bucket(self) -> str:
        return self.parts[1]

    @property
    def key(self) -> str:
        return "/".join(_STOOD_FOR.get(part, part) for part in self.parts[2:])

    @property
    def url(self) -> str:
        return SCHEME + "/".join(_STOOD_FOR.get(part, part) for part in self.parts[1:])

    def __fspath__(self) -> str:
        raise TypeError(f"{self.url} is not a local file")

    def __format__(self, _: str) -> str:
        return self.url

    def absolute(self) -> "BucketPath":
        return self

    resolve = absolute

    def is_near(self, url: str) -> bool:
        """Whether the URL lies in the same cloud."""
        return url.startswith(SCHEME)

    def follow(self, relative: str) -> "BucketPath":
        """Where a path that may hold `..` leads from this folder."""
        return BucketPath(posixpath.normpath(str(self / relative)))

    def call(self, method: str, **arguments: Any) -> Any:
        with reaching(self.url):
            return filesystem().call_s3(method, Bucket=self.bucket, **arguments)

    def stat(self) -> Status:
        head = self.call("head_object", Key=self.key)
        return Status(head["ContentLength"], head["LastModified"].timestamp(), head["ETag"])

    def is_file(self) -> bool:
        try:
            return bool(self.key and self.stat())
        except FileNotFoundError:
            return False

    def is_dir(self) -> bool:
        return not self.key or self._has_keys(self._prefix)

    def open(self, mode: str = "rb") -> io.BufferedReader:
        with reaching(self.url):
            return io.BufferedReader(_Stream(filesystem().open(self.url, mode), self.url))

    def read_bytes(self) -> bytes:
        with reaching(self.url):
            return bytes(filesystem().cat_file(self.url, max_concurrency=1))

    def write_bytes(self, data: bytes, replace: bool) -> None:
        """Unless it is to `replace`, this fails if the object exists."""
        for pause in [*_CONFLICT_PAUSES, None]:
            with reaching(self.url):
                try:
                    filesystem().pipe_file(self.url, data, mode="overwrite" if replace else "create")
                    return
                except OSError as error:
                    if pause is None or not _is_conflict(error):
                        raise
            time.sleep(random.uniform(0, pause))

    def below(self, start: str = "") -> Iterator[tuple["BucketPath", Status]]:
        """Every object under this prefix whose name from there on has this start."""
        with reaching(self.url):
            found = filesystem().find(self.bucket, prefix=self._prefix + start, detail=True)
        for name, each in found.items():
            if not name.endswith("/"):  # how consoles mark a folder
                yield BucketPath._exactly(name), Status(each["size"], each["LastModified"].timestamp(), each["ETag"])

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if len(self.parts) > 2 else ""

    def _has_keys(self, prefix: str) -> bool:
        """One request. fsspec's `isdir` would list the whole folder."""
        return bool(self.call("list_objects_v2", Prefix=prefix, MaxKeys=1).get("Contents"))


class _Stream(io.RawIOBase):
    def __init__(self, file: BinaryIO, url: str) -> None:
        self._file, self._url = file, url

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with reaching(self._url):
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def is_url(location: object) -> bool:
    return isinstance(location, str) and "://" in location


def refuse_credentials(value: str, noun: str) -> None:
    """URLs are kept in manifests and shown in logs, so one that may hold a secret is not even repeated."""
    if _WITH_SECRET.match(value):
        raise InputError(
            f"The URL of the {noun} seems to hold credentials. Leave them out: S3's come from AWS_ACCESS_KEY_ID and"
            " AWS_SECRET_ACCESS_KEY, a profile or a role, and Ray's from RAY_AUTH_TOKEN."
        )


def filesystem(attempts: int | None = None) -> Any:
    try:
        from s3fs import S3FileSystem
    except ImportError:
        raise InputError("S3 needs one more package: pip install 'saliency-ops[s3]'") from None
    retries = {"mode": "standard", "total_max_attempts": attempts or int(os.environ.get("AWS_MAX_ATTEMPTS", _ATTEMPTS))}
    # No cached listings: other writers add files all the time. fsspec keeps one instance for equal arguments.
    return S3FileSystem(use_listings_cache=False, default_block_size=_BLOCK_BYTES, config_kwargs={"retries": retries})


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """The client's own errors, as the OSErrors that a disk would raise."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"{url}: {error.strerror or first_line(error)}") from error
    except Exception as error:
        if not type(error).__module__.startswith(("botocore", "aiobotocore", "aiohttp", "s3fs")):
            raise
        raise ConnectionError(f"{url}: {first_line(error)}") from error


def _is_conflict(error: OSError) -> bool:
    """S3's 409: another write to the key was under way, and nobody has won yet. Its 412 means that somebody has."""
    response = getattr(error.__cause__, "response", {})
    return bool(response.get("Error", {}).get("Code") == "ConditionalRequestConflict")


@cache
def _check_bucket(bucket: str) -> None:
    """With few attempts, so that a wrong endpoint is reported in seconds."""
    try:
        with reaching(SCHEME + bucket):
            filesystem(attempts=3).call_s3("head_bucket", Bucket=bucket)
    except PermissionError:
        pass  # a policy may allow a prefix and not its bucket
    except FileNotFoundError:
        raise InputError(f"The bucket {SCHEME}{bucket} does not exist.") from None
    except OSError as error:
        raise OSError(f"{error}. Check the AWS credentials, and AWS_ENDPOINT_URL.") from error
