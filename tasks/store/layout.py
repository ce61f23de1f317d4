"""Where everything lies in a store. Paths are relative to its root, so that it can be moved."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from saliency_ops.errors import InputError

FORMAT = 1
DEFAULT_STORE = "saliency-store"
MARKER = "store.json"
_OWN_NAMES = ("views.sql", "corpus", "frequencies", "runs", "schemas", "series", "sources")


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> "Store":
        """The store that is at this location, or could be made there. Touches nothing."""
        if "://" in os.fspath(location):
            raise InputError(f"The store {location} is a URL. Only a folder can be a store.")
        store = cls(Path(location).expanduser().resolve())
        if store.exists():
            store._check_format()
        elif store.root.exists() and not store.root.is_dir():
            raise InputError(f"The store {location} is a file, not a folder.")
        return store

    def exists(self) -> bool:
        return (self.root / MARKER).is_file()

    def check_writable(self) -> None:
        nearest = next(path for path in (self.root, *self.root.parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"The store {self.root} cannot be written: {nearest} is not a writable folder.")
        taken = [name for name in _OWN_NAMES if (self.root / name).exists()]
        if taken and not self.exists():
            raise InputError(f"{self.root} is not a store, and has its own {taken[0]}. Give --store another folder.")

    def part(self, part_id: str) -> str:
        return f"corpus/{part_id}.parquet"

    def run(self, run_id: str) -> str:
        return f"runs/{run_id}"

    def _check_format(self) -> None:
        try:
            found = int(json.loads((self.root / MARKER).read_bytes())["format"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.root / MARKER} is damaged, or is not the marker of a store.") from None
        if found > FORMAT:
            raise InputError(
                f"The store {self.root} has format {found}, and this release reads {FORMAT}. Upgrade saliency-ops."
            )
