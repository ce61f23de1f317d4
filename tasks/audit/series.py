"""A series: the runs of one audit and one model. Each of its windows has one current run."""

from dataclasses import dataclass

from pydantic import BaseModel

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.settings import AuditSettings, Window
from saliency_ops.tasks.store import Store, newest_manifests, paths


class _Term(BaseModel):
    value: str


@dataclass(frozen=True)
class Series:
    """At one of its windows, if it has any.

    A series of windows goes on when new files appear under its model's name, as after a push to the Hub. A new series
    would hold a second run of each window that is audited again, and so count its rows twice.
    """

    series_id: str
    window: Window | None
    terms_id: str  # what the first run chose holds for as long as the model's files stay the same

    @classmethod
    def at(cls, series_id: str, settings: AuditSettings, resolved: Resolved) -> "Series":
        return cls(series_id, settings.chosen_window(), short_hash(settings.audit_name, resolved.model_id))

    @classmethod
    def join(cls, store: Store, settings: AuditSettings, resolved: Resolved) -> "Series | None":
        if settings.audit_name is None or settings.limit or settings.sample:
            return None
        series_id = short_hash(settings.audit_name, resolved.model_id)
        if settings.date:
            wording = [settings.class_, settings.prompt] if resolved.wording else []
            path = paths.series_name(short_hash(settings.audit_name, settings.model, *wording))
            proposed = series_id if store.has(path) or wording else _last_series(store, settings) or series_id
            series_id = store.settle(path, _Term(value=proposed)).value
        series = cls.at(series_id, settings, resolved)
        series._check_windows(store)
        return series

    @property
    def paths(self) -> paths.WindowPaths:
        return paths.WindowPaths.at(self.series_id, self.window.start if self.window else None)

    def inherit(self, store: Store, name: str, proposed: str) -> str:
        """What the series' first run chose."""
        return store.settle(paths.term(self.terms_id, name), _Term(value=proposed)).value

    def meets_new_model(self, store: Store) -> bool:
        """True just once for each change of the model's files."""
        is_later = self.terms_id != self.series_id
        return is_later and store.publish_record(paths.term(self.terms_id, "continues"), _Term(value=self.series_id))

    def _check_windows(self, store: Store) -> None:
        """Windows of two kinds would overlap."""
        own = f"a window for each {self.window.unit} in {self.window.timezone}" if self.window else "no windows"
        if (first := store.settle(paths.term(self.series_id, "windows"), _Term(value=own)).value) != own:
            raise InputError(f"This series has {first}, and this audit {own}. Start another series with --name.")


def _last_series(store: Store, settings: AuditSettings) -> str | None:
    """Of those under these names. The first release did not record which series they stand for."""
    runs = [manifest.run for manifest in newest_manifests(store).values() if manifest.run.window_start]
    own = [run for run in runs if run.series_id and (run.audit, run.model) == (settings.audit_name, settings.model)]
    own = [run for run in own if not (run.settings.get("class_") or run.settings.get("prompt"))]
    return max(own, key=lambda run: run.created_at).series_id if own else None
