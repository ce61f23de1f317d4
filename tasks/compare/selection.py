"""From what a user types for one side to its runs: RUN, RUN..RUN, NAME, or [NAME@]DATE[..DATE]."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.tasks.compare.runs import StoredRun, windows_of

_DATE = r"\d{4}-\d\d(?:-\d\d(?:T\d\d)?)?"
_DATED = re.compile(rf"(?:(?P<name>.+)@)?(?P<first>{_DATE})(?:\.\.(?P<last>{_DATE}))?", re.ASCII)
_RANGE = re.compile(r"(?P<first>\w+)\.\.(?P<last>\w+)")
_OF_A_CHECK = re.compile(r"check [0-9a-f]{8} of ")
_HOUR = "%Y-%m-%dT%H"
_MOST_SHOWN = 5
_LIST_THEM = 'saliency query "select run_id, audit, model, window_start from runs" lists them.'


def select_runs(
    runs: dict[str, StoredRun], typed: str, audit: str | None = None, series_id: str | None = None
) -> list[str]:
    """`series_id` is the series of dates that come without a name."""
    if audit is not None:
        audits = sorted({run.audit for run in runs.values() if run.audit})
        if audit not in audits:
            raise InputError(f"No audit is named {audit!r}. {choices(audit, audits) if audits else ''}".strip())
        runs = {run_id: run for run_id, run in runs.items() if run.audit == audit}
    current = [run for run in runs.values() if run.is_current is not False]
    # The windows that a check added must not make a schedule's dates, or its model's name, ambiguous.
    current = [run for run in current if audit or not _OF_A_CHECK.match(run.audit or "") or str(run.audit) in typed]
    if typed in runs:
        found = [runs[typed]]
    elif named := [run for run in current if typed in (run.audit, run.model)]:
        found = _one_series(named, typed, "Give run ids, or a model with --name AUDIT.")
    elif dated := _DATED.fullmatch(typed):
        own = [run for run in current if dated["name"] or series_id in (None, run.series_id)]
        found = _by_dates(own, typed, **dated.groupdict())
    elif ends := _RANGE.fullmatch(typed):
        found = _between(runs, _by_prefix(runs, ends["first"]), _by_prefix(runs, ends["last"]))
    else:
        found = [_by_prefix(runs, typed)]
    return [run.run_id for run in found]


def _one_series(runs: list[StoredRun], typed: str, advice: str) -> list[StoredRun]:
    latest = {run.series_id or run.run_id: run for run in runs}
    if len(latest) > 1:
        raise _ambiguous(typed, list(latest.values()), f"{advice} Each series' newest run:")
    return runs


def _by_prefix(runs: dict[str, StoredRun], prefix: str) -> StoredRun:
    found = [run for run in runs.values() if prefix and run.run_id.startswith(prefix)]
    if len(found) > 1:
        raise _ambiguous(prefix, found, "Give more of the id.")
    if not found:
        raise InputError(f"No run, audit or model is called {prefix!r}. {_LIST_THEM}")
    return found[0]


def _between(runs: dict[str, StoredRun], first: StoredRun, last: StoredRun) -> list[StoredRun]:
    start, end = first.window_start, last.window_start
    if not (start and end and first.series_id) or first.series_id != last.series_id:
        raise InputError(f"{first.run_id} and {last.run_id} are not windows of one series, so they make no range.")
    if start > end:
        raise InputError(f"The window of {first.run_id} comes after that of {last.run_id}. Give the earlier first.")
    return [run for run in windows_of(runs, first.series_id) if run.window_start and start <= run.window_start <= end]


def _by_dates(runs: list[StoredRun], typed: str, name: str | None, first: str, last: str | None) -> list[StoredRun]:
    last = last or first
    opening, _ = _first_hour(first), _first_hour(last)
    if opening[: len(last)] > last:
        raise InputError(f"{typed} ends before it starts.")
    windows = [run for run in runs if run.series_id and name in (None, run.audit, run.model)]
    _one_series(windows, typed, "Write MODEL@DATE or AUDIT@DATE, or pass --name AUDIT.")
    if not windows:
        raise InputError(f"{typed} names windows, and no {f'series is called {name!r}' if name else 'run has one'}.")
    spans = [(run, _local(run, run.window_start), _local(run, run.window_end)) for run in windows]
    found = [run for run, start, _ in spans if opening <= start and start[: len(last)] <= last]
    found = found or [run for run, start, end in spans if start <= opening < end]
    if not found:
        raise InputError(f"No window lies in {typed}. The first starts at {spans[0][1]}, the last at {spans[-1][1]}.")
    return found


def _first_hour(date: str) -> str:
    hour = date + "0000-01-01T00"[len(date) :]
    try:
        datetime.strptime(hour, _HOUR)
    except ValueError:
        raise InputError(f"{date} is not a date.") from None
    return hour


def _local(run: StoredRun, moment: datetime | None) -> str:
    return moment.astimezone(ZoneInfo(run.timezone or "UTC")).strftime(_HOUR) if moment else ""


def _ambiguous(typed: str, runs: list[StoredRun], advice: str) -> InputError:
    lines = [f"  {run.run_id}  {run.audit or '(no name)'}  {run.model}" for run in runs[:_MOST_SHOWN]]
    more = [f"  and {len(runs) - _MOST_SHOWN:,} more"] if len(runs) > _MOST_SHOWN else []
    return InputError("\n".join([f"{typed!r} could be any of these. {advice}", *lines, *more]))
