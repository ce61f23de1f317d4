"""The report that a run keeps in its store."""

from collections.abc import Iterable

import duckdb

from saliency_ops.basics.errors import InputError, RunError, first_line
from saliency_ops.tasks.report.inputs import ReportInputs
from saliency_ops.tasks.report.page import FINGERPRINT_BYTES, render_report
from saliency_ops.tasks.store import Store, paths


def publish_report(store: Store, run_id: str) -> str:
    """Write the run's report, unless the stored one is up to date, and return its location."""
    path = paths.RunPaths(run_id).report
    try:
        # It looks again after writing, since a document may have been forgotten meanwhile.
        while not _is_made_from(store, path, inputs := ReportInputs.of(store, run_id)):
            store.publish_text(path, render_report(inputs), replace=True)
    except duckdb.Error as error:
        raise RunError(
            f"Run {run_id} is stored, but its report could not be made: {first_line(error)} --no-report leaves it out."
        ) from error
    return store.url(path)


def drop_stale_reports(store: Store, run_ids: Iterable[str]) -> None:
    """A report also tells of earlier windows, so it can be out of date though its own run has not changed."""

    def is_stale(run_id: str) -> bool:
        try:
            return not _is_made_from(store, paths.RunPaths(run_id).report, ReportInputs.of(store, run_id))
        except (InputError, RunError):  # its run is retired, or its series has a damaged record
            return True

    store.delete(paths.RunPaths(run_id).report for run_id in run_ids if is_stale(run_id))


def _is_made_from(store: Store, path: str, inputs: ReportInputs) -> bool:
    try:
        with store.backend.open(path) as file:
            return inputs.fingerprint.encode() in file.read(FINGERPRINT_BYTES)
    except FileNotFoundError:
        return False
