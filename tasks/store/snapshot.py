"""A cloud's buckets as one DuckDB connection sees them."""

from datetime import UTC, datetime
from typing import Any

from fsspec import AbstractFileSystem

from saliency_ops.basics.buckets import BucketPath, Status

_SHARED_START = 4  # of a shard's six digits, so that one request tells of a hundred shards


class Snapshot(AbstractFileSystem):  # type: ignore[misc]
    """Asks about each of a store's tables at most once. DuckDB would for every view."""

    cachable = False

    def __init__(self, store: str) -> None:
        super().__init__()
        self._root = BucketPath.exactly(store)
        self.protocol = self._root.cloud.schemes
        self._known: dict[BucketPath, Status] = {}

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path.split("://", 1)[-1].rstrip("/")

    def _at(self, path: str) -> BucketPath:
        return BucketPath.exactly(self.unstrip_protocol(self._strip_protocol(path)))

    def _lasting(self, path: BucketPath) -> Status | None:
        """A store's tables never change."""
        if path not in self._known and path.suffix == ".parquet" and self._root in path.parent.parents:
            self._known.update(path.parent.below(path.name[:_SHARED_START]))
        return self._known.get(path) if path.suffix == ".parquet" else None

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        place, name = self._at(path), self._strip_protocol(path)
        if not (status := self._lasting(place)) and not place.is_file() and place.is_dir():
            return {"name": name, "type": "directory", "size": 0}
        status = status or place.stat()
        return {"name": name, "type": "file", "size": status.st_size, "mtime": status.st_mtime}

    def exists(self, path: str, **_: Any) -> bool:
        """fsspec's own would take an outage for a missing file."""
        try:
            return bool(self.info(path))
        except FileNotFoundError:
            return False

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], UTC)

    def _open(self, path: str, mode: str = "rb", **_: Any) -> Any:
        place = self._at(path)
        if mode == "rb":
            return place.open(lasting=self._lasting(place))
        self._known.pop(place, None)
        return place.client.files.open(place.in_fsspec, mode)

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        place, bucket = self._at(path), self._strip_protocol(path).partition("/")[0]  # with its account, if it has one
        with place.reaching() as client:
            found = client.files.ls(place.in_fsspec, detail=True)
        named = [each | {"name": f"{bucket}/{each['name'].partition('/')[2]}"} for each in found]
        return named if detail else [each["name"] for each in named]

    def cp_file(self, source: str, target: str, **_: Any) -> None:
        self._known.pop(place := self._at(target), None)
        place.write_bytes(self._at(source).read_bytes(), replace=True)

    def _rm(self, path: str) -> None:
        self._known.pop(place := self._at(path), None)
        place.unlink()
