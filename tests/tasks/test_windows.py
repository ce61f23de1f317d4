from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from saliency_ops import InputError
from saliency_ops.tasks.settings import BackfillSettings, ScheduleSettings


def windows(first, last, **options):
    options = {"corpus": ["logs/*"], "timestamp": "at", "model": "m"} | options
    return BackfillSettings(from_=first, to=last, **options).windows()


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-10-25", 25), ("2026-06-01", 24)])
def test_a_days_hours_tile_it_also_when_the_clocks_change(day, hours):
    (whole,), parts = (windows(day, day, window=unit, timezone="Europe/Berlin") for unit in ("day", "hour"))
    assert whole.end - whole.start == timedelta(hours=hours)
    assert (parts[0].start, parts[-1].end) == (whole.start, whole.end)
    assert all(first.start < first.end == second.start for first, second in pairwise(parts))


def test_a_range_takes_every_window_that_it_touches():
    assert [*map(str, windows("2026-01-01", "2026-01-05", window="week"))] == ["2025-12-29", "2026-01-05"]
    assert [*map(str, windows("2025-12-31", "2026-02", window="month"))] == ["2025-12", "2026-01", "2026-02"]
    assert len(windows("2028-02", "2028-02")) == 29


def test_a_schedule_takes_the_window_of_its_own_time_zone():
    options = {"corpus": ["logs/{date}"], "model": "m", "cron": "0 2 * * *", "lag": 1, "lookback": 2}
    settings, moment = ScheduleSettings(timezone="Asia/Tokyo", **options), datetime(2026, 2, 28, 17, tzinfo=UTC)
    assert [*map(str, settings.backfill(moment).windows())] == ["2026-02-26", "2026-02-27", "2026-02-28"]
    assert [*map(str, settings.backfill(moment, "2026-01-09").windows())] == ["2026-01-09"]


@pytest.mark.parametrize(
    ("first", "options", "message"),
    [
        ("2026-03-02", {}, "is after --to"),
        ("01/03/2026", {}, "--from cannot be"),
        ("2026-03-01", {"timezone": "Berlin"}, "time zone 'Berlin' is unknown"),
        ("2026-03-01", {"timestamp": None}, "Every window would read all of"),
        ("2026-03-01", {"timestamp": None, "corpus": ["{date}/*"], "window": "hour"}, "is the same path"),
    ],
)
def test_a_range_that_makes_no_sense_is_refused(first, options, message):
    with pytest.raises(InputError, match=message):
        windows(first, "2026-03-01", **options)
