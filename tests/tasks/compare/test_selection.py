from datetime import UTC, datetime, timedelta

import pytest

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.compare.runs import StoredRun
from saliency_ops.tasks.compare.selection import select_runs

MARCH = datetime(2026, 2, 28, 15, tzinfo=UTC)  # midnight of 1 March in Tokyo


def run(run_id, audit, model, day=None, days=1, is_current=True):
    window = [None] * 4
    if day is not None:
        start = MARCH + timedelta(day - 1)
        window = [f"{audit}/{model}", start, start + timedelta(days), "Asia/Tokyo"]
    return StoredRun(run_id, audit, model, *window, ["a"], {}, {}, None, None, is_current, True)


RUNS = [
    run("a0", "daily", "org/old", 0),
    run("a1", "daily", "org/old", 1),
    run("dead", "daily", "org/old", 2, is_current=False),
    run("a2", "daily", "org/old", 2),
    run("a3", "daily", "org/old", 3),
    run("b3", "daily", "new", 3),
    run("c2", "weekly", "new", 2, days=7),
    run("e123", None, "lone"),
]


def select(typed, audit=None):
    return " ".join(select_runs({each.run_id: each for each in RUNS}, typed, audit))


@pytest.mark.parametrize(
    ("typed", "audit", "expected"),
    [
        ("a1", None, "a1"),
        ("e", None, "e123"),
        ("de", None, "dead"),
        ("a1..a3", None, "a1 a2 a3"),
        ("dead..a3", None, "a2 a3"),
        ("org/old", None, "a0 a1 a2 a3"),
        ("lone", None, "e123"),
        ("new", "daily", "b3"),
        ("org/old@2026-03-01", None, "a1"),
        ("org/old@2026-02", None, "a0"),
        ("org/old@2026-03-02..2026-03", None, "a2 a3"),
        ("org/old@2026-02-01..2026-03-02", None, "a0 a1 a2"),
        ("org/old@2026-03-02T13", None, "a2"),
        ("2026-03-05", "weekly", "c2"),
    ],
)
def test_a_side_names_its_runs(typed, audit, expected):
    assert select(typed, audit) == expected


@pytest.mark.parametrize(
    ("typed", "audit", "message"),
    [
        ("a", None, "more of the id"),
        ("", None, "No run, audit or model"),
        ("'; drop table runs; --", None, "No run, audit or model"),
        ("a3..a1", None, "earlier first"),
        ("a1..b3", None, "not windows of one series"),
        ("e..e", None, "not windows of one series"),
        ("new", None, "--name"),
        ("2026-03-03", "daily", "could be any"),
        ("a1", "dayly", "Did you mean 'daily'"),
        ("lone@2026-03", None, "no series is called 'lone'"),
        ("weekly@2026-02-30", None, "not a date"),
        ("weekly@2026-04..2026-03", None, "ends before it starts"),
        ("weekly@2027-01", None, "first starts at 2026-03-02T00"),
    ],
)
def test_a_side_that_names_nothing_or_too_much_is_refused(typed, audit, message):
    with pytest.raises(InputError, match=message):
        select(typed, audit)
