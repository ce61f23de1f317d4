"""All that a report is made from."""

from dataclasses import dataclass
from importlib.metadata import version

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.alerts.baselines import earlier_runs
from saliency_ops.tasks.compare.criteria import BASELINE_WINDOWS
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.settings import MIN_DOC_COUNT
from saliency_ops.tasks.store import Manifest, Store, newest_manifest, paths
from saliency_ops.tasks.store.decisions import decision_files
from saliency_ops.tasks.store.manifest import RunFacts
from saliency_ops.tasks.store.query import open_manifests

TREND_WINDOWS = 14
_PAGE_VERSION = 3  # raise it when stored reports must be written again


@dataclass(frozen=True)
class ReportInputs:
    store: Store
    manifest: Manifest
    earlier: list[Manifest]  # of the windows that the trend shows, and of their baselines
    min_doc_count: int

    @classmethod
    def of(cls, store: Store, run_id: str, min_doc_count: int | None = None) -> "ReportInputs":
        """`min_doc_count` defaults to that of the run's latest audit."""
        manifest = newest_manifest(store, run_id)
        if manifest is None or manifest.is_retired:
            raise InputError(f"The store has no finished run {run_id}.")
        min_doc_count = min_doc_count or manifest.run.settings.get("min_doc_count", MIN_DOC_COUNT)
        return cls(store, manifest, _earlier(store, manifest.run), min_doc_count)

    @property
    def fingerprint(self) -> str:
        """The findings are views, so they change only with the manifests, the decisions or the views' definitions."""
        code = sql.definitions(), version("saliency-ops"), _PAGE_VERSION
        decisions = decision_files(self.store, self.manifest.run)
        return short_hash(self.records(), decisions, self.min_doc_count, *code)

    def has(self, table: str) -> bool:
        return any(file.table == table for file in self.manifest.files)

    def open_run(self) -> DuckDBPyConnection:
        return open_manifests(self.store, [self.manifest])

    def open_series(self) -> DuckDBPyConnection:
        return open_manifests(self.store, [*self.earlier, self.manifest])

    def records(self) -> list[str]:
        """The manifests, in the order of their windows."""
        return [each.model_dump_json() for each in (*self.earlier, self.manifest)]


def _earlier(store: Store, run: RunFacts) -> list[Manifest]:
    if not (run.series_id and run.window_start):
        return []
    run_ids = earlier_runs(
        store, paths.WindowPaths.at(run.series_id, run.window_start), run.run_id, TREND_WINDOWS - 1 + BASELINE_WINDOWS
    )
    return [each for run_id in run_ids if (each := newest_manifest(store, run_id)) and not each.is_retired]
