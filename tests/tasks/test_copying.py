"""Files that actors copy, against the same ones in the driver. A pool that pickles each job stands in for Ray."""

import json
import os
import pickle
import shutil
import threading
from pathlib import Path

import cloudpickle
import pytest

from saliency_ops.basics.errors import InputError
from saliency_ops.redaction.redactor import redactor_of
from saliency_ops.tasks.audit import copying
from saliency_ops.tasks.corpus import bundles
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.redaction import Redaction
from saliency_ops.tasks.corpus.staging import stage_corpus
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.settings import AuditSettings, Working
from saliency_ops.tasks.store import Store, create_store, paths
from saliency_ops.tasks.store.forgotten import Erasure, Forgotten, publish_erasure
from saliency_ops.tasks.store.parts import read_rows
from saliency_ops.tasks.store.pseudonyms import KEY_VARIABLE

CASES = Path(__file__).with_name("corpus") / "cases"


class Elsewhere:
    """`arrive` makes the world what a node sees, and `leave` what the driver does."""

    def __init__(self, has_workers=True, arrive=lambda: None, leave=lambda: None):
        self.has_workers, self.is_parallel, self.driver = has_workers, True, threading.Semaphore()
        self.arrive, self.leave, self.results = arrive, leave, []

    def run(self, activity, setup, jobs, steps, watcher):
        sent = list(map(cloudpickle.dumps, jobs))
        self.arrive()
        self.results = [self._perform(pickle.loads(job)) for job in sent]
        self.leave()
        return pickle.loads(pickle.dumps(self.results))

    def _perform(self, job):
        try:
            return job.perform(None)
        except (InputError, OSError):
            return None


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    """Three files, each worth a job."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(copying, "_LEAST_BYTES", 0)
    monkeypatch.setattr(bundles, "_MOST_FILES", 1)
    Path("logs").mkdir()
    for name in "abc":
        times = ["2026-03-01", "2026-03-02", "never", "2026-03-01"]
        rows = [{"id": f"{name}{n}", "text": f"{name} {n}", "at": at, "served": n % 2} for n, at in enumerate(times)]
        Path(f"logs/{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))


def stage(pool=None, corpus="logs", store="store", redaction=None, **options):
    """What was staged, its rows, and the doubts about their times."""
    create_store(store := Store.at(store))
    opened = open_corpus(AuditSettings(corpus=str(corpus), model="m", **options))
    staged = stage_corpus(store, opened, redaction, pool and copying.Actors(pool, is_alone=False))
    doubts = [doubt for each in opened.files if each.timing for doubt in each.timing.doubts()]
    return staged, read_rows(store, staged.parts, range(staged.row_count)), doubts


def texts(found):
    return [row["text"] for row in found[1]]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 12),
        ({"where": "served = 1"}, 6),
        ({"sample": 9}, 9),
        ({"timestamp": "at", "date": "2026-03-01"}, 6),
        ({"limit": 6}, 6),
    ],
)
def test_actors_store_what_the_driver_would(options, count):
    found = stage(pool := Elsewhere(), **options)
    assert found == stage(store="alone", **options) and len(found[1]) == count
    assert list(map(bool, pool.results)) == [True] * 3 * ("limit" not in options)
    assert len(found[2]) == 3 * ("date" in options)


@pytest.mark.slow
def test_every_kind_of_file_can_be_sent():
    from openpyxl import Workbook
    from pyarrow import feather, parquet, table

    (book := Workbook()).active.append(["text"]), book.active.append(["fine"]), book.save("a.xlsx")
    (
        parquet.write_table(table({"text": ["fine"]}), "a.parquet"),
        feather.write_feather(table({"text": ["a"]}), "a.arrow"),
    )
    Path("a.conll").write_text("Ann B-PER\nwrote O\n")
    cases = [CASES / name for name in ("chat.jsonl", "fasttext.txt", "prodigy-reject.jsonl", "single-quoted.csv")]
    for corpus in *cases, *Path().glob("a.*"):
        assert stage(pool := Elsewhere(), corpus) == stage(None, corpus, "alone") and pool.results[0]


@pytest.mark.parametrize("sees", ["nothing", "another file", "another store"])
def test_a_node_that_sees_something_else_stores_nothing(sees):
    moved = "store" if sees == "another store" else "logs"

    def arrive():
        Path(moved).rename("aside")
        if sees == "another store":
            create_store(Store.at("store"))
        elif sees == "another file":
            for path in Path(shutil.copytree("aside", "logs")).iterdir():
                status = path.stat()
                path.write_text(path.read_text().replace(' 1"', ' X"'))
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def leave():
        assert not Path("store/corpus").exists()
        shutil.rmtree(moved, ignore_errors=True)
        Path("aside").rename(moved)

    assert stage(pool := Elsewhere(arrive=arrive, leave=leave)) == stage(store="alone")
    assert pool.results == [None] * 3


@pytest.mark.parametrize("has_key", [True, False])
def test_a_forgotten_pseudonym_stays_out_whether_or_not_a_node_has_the_key(monkeypatch, has_key):
    monkeypatch.setenv(KEY_VARIABLE, "secret")
    create_store(store := Store.at("store"))
    forgotten = Forgotten(store)
    publish_erasure(store, paths.FORGOTTEN, Erasure(marks=[forgotten.digest("id", forgotten.pseudonym("b1"))]))
    pool = Elsewhere(arrive=lambda: has_key or monkeypatch.delenv(KEY_VARIABLE))
    assert texts(stage(pool, id="id"))[4:7] == ["b 0", None, "b 2"]
    assert list(map(bool, pool.results)) == [has_key] * 3


def test_a_redacted_run_sends_nothing():
    stage(pool := Elsewhere(), redaction=Redaction(redactor_of(["email"]), str))
    assert not pool.results


def test_workers_are_woken_only_after_a_file_with_new_rows():
    stage()
    Store.at("store").publish_text(paths.record(paths.manifests("run"), "000001"), "")
    stage(pool := Elsewhere(has_workers=False))  # it has served answers, and so is read again
    assert not pool.results
    for name in "def":
        shutil.copy("logs/a.jsonl", f"logs/{name}.jsonl")
    assert len(texts(stage(pool))) == 24 and list(map(bool, pool.results)) == [True] * 2


@pytest.mark.slow
def test_real_actors_copy_files_and_leave_an_error_to_the_driver(capfd):
    with Pool("builtins:object", Working(workers=2)) as pool:
        assert stage(pool, where="served = 1") == stage(store="alone", where="served = 1") and pool.usage.busy > 0
        Path("logs/b.jsonl").write_text(json.dumps({"text": "fine", "at": "01/02/2026"}))
        with pytest.raises(InputError, match=r"^'01/02/2026' in b.jsonl, line 1, could be two dates"):
            stage(pool, timestamp="at", date="2026-03-01")
    assert "Traceback" not in capfd.readouterr().err
