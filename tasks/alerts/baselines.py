"""The runs that a run is judged against."""

from saliency_ops.tasks.audit.series import Series
from saliency_ops.tasks.compare.runs import stored_runs
from saliency_ops.tasks.compare.selection import select_runs
from saliency_ops.tasks.store import Entry, Store, connect, journal, newest_manifest, paths


def named_baseline(store: Store, typed: str, series: Series | None) -> list[str]:
    """As `saliency compare` reads a side, except that bare dates are those of the audit's own series."""
    with connect(str(store), superseded=True) as views:
        own = series.series_id if series and series.window else None
        return select_runs(stored_runs(views), typed, series_id=own)


def earlier_runs(store: Store, window: paths.WindowPaths, run_id: str, window_count: int) -> list[str]:
    """The current runs of the last windows before this one, or without windows the run that this one superseded."""
    if window.has_a_start:
        newest = journal.newest_paths(store.list(window.logs))
        last = [path for log, path in sorted(newest.items()) if log < window.log][-window_count:]
        return [entry.run_id for entry in store.read_records(last, Entry).values()]
    for path in sorted(store.list(window.log), reverse=True):
        if (earlier := store.read_record(path, Entry).run_id) != run_id:
            manifest = newest_manifest(store, earlier)
            return [earlier] if manifest and not manifest.is_retired else []
    return []
