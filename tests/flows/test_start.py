"""When an audit starts Ray, and what it has its workers do before the first job."""

import pickle
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from saliency_ops.tasks.audit import resolve, worker
from saliency_ops.tasks.pool import pool
from saliency_ops.tasks.pool.actor import Actor
from saliency_ops.tasks.pool.jobs import Usage
from support.tiny import reviews

TEXTS = reviews()[:4]


@pytest.fixture
def events(monkeypatch):
    """What happens, in its order. One actor in this process stands in for Ray."""
    events, actor = [], Actor({})

    class Crew:
        usage = Usage()

        def __init__(self, name, *_):
            self.name = name

        def warm_up(self):
            actor.warm_up(self.name)

        def load_ahead(self, setup):
            actor.warm_up(self.name, setup)

        def give(self, orders):
            for order in orders:
                actor.load(self.name, order.setup)
                order.on_start()
                order.ending.set_result(actor.call(pickle.loads(pickle.dumps(order.job))))

        def stop(self):
            pass

    @contextmanager
    def ray(*_):
        events.append("ray starts")
        try:
            yield
        finally:
            events.append("ray stops")

    def note(module, name, event):
        own = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *arguments: events.append(event()) or own(*arguments))

    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray is imported, and later tests start it
    monkeypatch.setattr("saliency_ops.tasks.pool.crew.Crew", Crew)
    monkeypatch.setattr(pool, "embedded_ray", ray)
    note(resolve, "resolve", lambda: "check")
    note(worker, "load_checkpoint", lambda: "load" if Path("saliency-store").exists() else "load ahead")
    return events


def test_for_a_new_store_the_workers_start_before_the_check_and_load_once_before_the_plan(audit, corpus, ask, events):
    audit(corpus(TEXTS), "--workers=1")
    assert events == ["ray starts", "check", "load ahead", "ray stops"]
    assert ask("select count(*) from documents") == [(4,)]


def test_a_bad_model_stops_the_workers_and_writes_nothing(saliency, corpus, events):
    result = saliency("audit", corpus(TEXTS), "--model=./absent", "--workers=1")
    assert result.status == 2 and "The model folder ./absent does not exist" in result.err
    assert events == ["ray starts", "check", "ray stops"] and not Path("saliency-store").exists()


def test_a_bad_corpus_starts_nothing(saliency, tiny_model, events):
    assert saliency("audit", "absent.jsonl", "--model", tiny_model, "--workers=1").status == 2
    assert events == []


@pytest.mark.slow
def test_a_store_that_exists_gets_ray_only_for_work_that_needs_the_model(audit, corpus, ask, events):
    def again(*options):
        events.clear()
        return audit("corpus.jsonl", "--explainer=gradcam", "--workers=1", *options).err

    audit(corpus(TEXTS), "--explainer=gradcam")
    assert "Nothing to do" in again() and events == ["check"]

    (sums,) = Path("saliency-store").glob("runs/*/results/*/word_sums.parquet")
    sums.unlink()
    shutil.rmtree("saliency-store/manifests")
    again()
    assert events == ["check"] and sums.exists()

    again("--explainer=attcat")
    assert events == ["check", "ray starts", "load", "ray stops"]
    assert sorted(ask("select distinct method from token_scores")) == [("attcat",), ("gradcam",)]


def test_a_new_window_starts_its_workers_at_once_and_a_finished_one_none(audit, corpus, events):
    def window(day):
        events.clear()
        audit("{date}.jsonl", f"--date=2026-01-0{day}", "--explainer=gradcam", "--workers=1")
        return events[:2]

    for day in 1, 2:
        corpus(TEXTS, f"2026-01-0{day}.jsonl")
        assert window(day) == ["ray starts", "check"]
    assert window(1) == ["check"]


def test_prefects_server_imports_nothing_of_the_store():
    script = "import sys, saliency_ops.flows.server; print(*sys.modules)"
    imported = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    assert "uvicorn" in imported and not imported & {"duckdb", "pyarrow", "torch"}
