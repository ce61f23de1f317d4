"""What `audit` returns."""

from dataclasses import dataclass
from functools import lru_cache
from io import StringIO
from typing import Any

from duckdb import DuckDBPyRelation

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.runtime import printable
from saliency_ops.tasks.store import Store, Views, newest_manifest, open_run, paths


@dataclass(frozen=True, repr=False)
class AuditRun:
    """A finished run. It holds no rows: each query reads the store."""

    run_id: str
    store: str
    report: str | None  # where its HTML file is
    alerts: list[str]  # a line for each that fired, and for each that could not be delivered

    @property
    def summary(self) -> str:
        """As `saliency audit` would print it now."""
        return _summary(self.store, self.run_id, self._state())

    @property
    def findings(self) -> DuckDBPyRelation:
        """What is wrong, the worst first."""
        return self.sql("from findings order by rank")

    def sql(self, query: str, params: Any = None) -> DuckDBPyRelation:
        """A query on the views, over this run alone. As in `duckdb.sql`, it may name the caller's own frames."""
        return _views(self.store, self.run_id, self._state()).sql(query, params=params)

    def _state(self) -> tuple[str, ...]:
        """It changes when labels or an erasure change the run."""
        store = Store.existing(self.store)
        manifest = newest_manifest(store, self.run_id)
        if manifest is None or manifest.is_retired:
            raise InputError(f"The store {store} no longer has the run {self.run_id}.")
        return manifest.model_dump_json(), *store.list(paths.ERASING)

    def __repr__(self) -> str:
        lines = [f"Run {self.run_id}: {self.summary.splitlines()[0]}", *(f"Alert {each}" for each in self.alerts)]
        return "\n  ".join(
            map(printable, [*lines, f"Report: {self.report}" if self.report else f"Store: {self.store}"])
        )

    def __str__(self) -> str:
        return "\n".join([self.summary.rstrip(), *(f"Alert {each}" for each in self.alerts)])

    def _repr_html_(self) -> str:
        from saliency_ops.tasks.report.notebook import render_verdict

        return render_verdict(Store.existing(self.store), self.run_id, self.report, self.alerts)


@lru_cache(8)
def _views(store: str, run_id: str, state: tuple[str, ...]) -> Views:
    """A run's relations share a connection, so that they can be joined."""
    views = open_run(Store.at(store), run_id)
    views.execute("set python_scan_all_frames = true")
    return views


@lru_cache(8)
def _summary(store: str, run_id: str, state: tuple[str, ...]) -> str:
    from saliency_ops.tasks.report.summary import write_summary

    write_summary(store, run_id, text := StringIO())
    return text.getvalue()
