"""A series: the runs of one audit name and model. A log names each window's current run."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from saliency_ops.errors import InputError
from saliency_ops.tasks.checked import Checked
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import journal
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.windows import Window

LOG = "log"


class Entry(BaseModel):
    run_id: str
    read_at: datetime  # when its audit began to read the corpus


class _Term(BaseModel):
    value: str


@dataclass(frozen=True)
class Series:
    """At one of its windows, if it has any."""

    series_id: str
    window: Window | None

    @classmethod
    def of(cls, settings: AuditSettings, checked: Checked) -> "Series | None":
        if settings.audit_name is None or settings.limit or settings.sample:
            return None
        return cls(short_hash(settings.audit_name, checked.model.fingerprint), settings.chosen_window())

    @property
    def folder(self) -> str:
        return f"series/{self.series_id}"

    @property
    def log(self) -> str:
        return f"{LOG}/{self.series_id}/{self._window_key}"

    @property
    def members(self) -> str:
        """Has an empty file for every run that was planned for the window, finished or not."""
        return f"{self.folder}/runs/{self._window_key}"

    @property
    def _window_key(self) -> str:
        return self.window.start.strftime("%Y%m%dT%H%MZ") if self.window else "all"

    def inherit(self, store: Store, name: str, proposed: str) -> str:
        """What the series' first run chose."""
        return store.settle(f"{self.folder}/terms/{name}.json", _Term(value=proposed)).value

    def check_terms(self, store: Store, checked: Checked) -> None:
        """Windows of two kinds would overlap, and scores of two versions could not be compared."""
        own = f"a window for each {self.window.unit} in {self.window.timezone}" if self.window else "no windows"
        if (first := self.inherit(store, "windows", own)) != own:
            raise InputError(f"This series has {first}, and this audit {own}. Start another series with --name.")
        for method in checked.methods if self.window else []:
            if (first := self.inherit(store, f"version-{method.name}", str(method.version))) != str(method.version):
                raise InputError(
                    f"This series was explained by version {first} of {method.name}, and this release has version"
                    f" {method.version}. Backfill another series with --name, or keep the earlier release."
                )

    def current(self, store: Store) -> Entry | None:
        return journal.newest(store, self.log, Entry)

    def make_current(self, store: Store, entry: Entry) -> bool:
        """Unless it is already, or the window's current run has read the corpus later. Returns whether it did."""

        def build(earlier: Entry | None) -> Entry | None:
            return None if earlier and (earlier.run_id == entry.run_id or earlier.read_at > entry.read_at) else entry

        return journal.append(store, self.log, Entry, build)


def current_entries(store: Store) -> dict[str, Entry]:
    """By the folder of each window's log."""
    entries = store.read_records(journal.newest_paths(store.list(LOG)).values(), Entry)
    return {path.rpartition("/")[0]: entry for path, entry in entries.items()}
