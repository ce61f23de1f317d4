"""S3 as one DuckDB connection sees it."""

from typing import Any

from fsspec import AbstractFileSystem

from saliency_ops.basics import buckets


class Snapshot(AbstractFileSystem):  # type: ignore[misc]
    """Asks about each of a store's files once. DuckDB would for every view."""

    protocol, cachable = "s3", False

    def __init__(self, store: str) -> None:
        super().__init__()
        self._real, self._root = buckets.filesystem(), f"{self._strip_protocol(store)}/"
        self._known: dict[str, dict[str, Any]] = {}

    def info(self, path: str, **_: Any) -> Any:
        if not (path := self._strip_protocol(path)).startswith(self._root):
            return self._real.info(path)
        if path not in self._known:
            self._known[path] = self._real.info(path)
        return self._known[path]

    def modified(self, path: str) -> Any:
        return self.info(path)["LastModified"]

    def _open(self, path: str, mode: str = "rb", **_: Any) -> Any:
        return self._real.open(path, mode)

    def ls(self, path: str, detail: bool = True, **_: Any) -> Any:
        return self._real.ls(path, detail)

    def cp_file(self, source: str, target: str, **_: Any) -> None:
        self._real.cp_file(source, target)

    def _rm(self, path: str) -> None:
        self._real.rm_file(path)
