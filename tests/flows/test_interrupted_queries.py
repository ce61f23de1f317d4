"""Ctrl-C and SIGTERM while DuckDB is at work."""

import signal
import threading
from pathlib import Path

import duckdb
import pytest

from support.stores import document, write_run

ENDLESS = "select sum(hash(i)) from range(10_000_000_000_000) as numbers (i)"


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM] * 2)  # it depends on which thread takes the work
def test_a_users_query_stops(spawn, tmp_path, number):
    store = write_run(tmp_path / "store", [document("good film", "a", [1, 2])])
    query = spawn("query", f"copy (select 1) to 'begun.csv'; {ENDLESS}", f"--store={store}", own_prefect=True)
    assert query.until(Path("begun.csv").exists) is None, query.err.read_text()
    query.process.send_signal(number)
    assert query.until() == 130 and query.err.read_text() == "Interrupted.\n"


def test_any_other_command_ends_as_interrupted(saliency, monkeypatch):
    def run(_):
        with duckdb.connect(config={"threads": 1}) as database:
            threading.Timer(0.2, signal.raise_signal, [signal.SIGTERM]).start()
            database.execute(ENDLESS).fetchall()

    monkeypatch.setattr("saliency_ops.flows.commands.runs.run", run)
    result = saliency("runs")
    assert (result.status, result.err) == (130, "Interrupted.\n")
