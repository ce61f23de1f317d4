"""The runs that a run is judged against."""

from saliency_ops.tasks.compare.runs import stored_runs
from saliency_ops.tasks.compare.selection import select_runs
from saliency_ops.tasks.series import Entry, Series
from saliency_ops.tasks.store import journal
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import newest_manifest
from saliency_ops.tasks.store.query import connect


def named_baseline(store: Store, typed: str, series: Series | None) -> list[str]:
    """As `saliency compare` reads a side, except that bare dates are those of the audit's own series."""
    with connect(str(store), superseded=True) as views:
        own = series.series_id if series and series.window else None
        return select_runs(stored_runs(views), typed, series_id=own)


def earlier_runs(store: Store, series: Series | None, run_id: str, window_count: int) -> list[str]:
    """The current runs of the last windows before this one, or without windows the run that this one superseded."""
    if series is None:
        return []
    if series.window:
        newest = journal.newest_paths(store.list(series.log.rpartition("/")[0]))
        paths = [path for log, path in sorted(newest.items()) if log < series.log][-window_count:]
        return [entry.run_id for entry in store.read_records(paths, Entry).values()]
    for path in sorted(store.list(series.log), reverse=True):
        if (earlier := store.read_record(path, Entry).run_id) != run_id:
            manifest = newest_manifest(store, earlier)
            return [earlier] if manifest and not manifest.is_retired else []
    return []
