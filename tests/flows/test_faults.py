"""Real crashes of real processes. Each ends, after a rerun where needed, in the rows of an undisturbed run."""

import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from saliency_ops import connect
from support import architectures
from support.commands import wait_for
from support.rows import assert_same_rows, modified
from support.tiny import reviews
from support.traps import KILLS, WAITS

TEXTS = [*reviews()[:14], WAITS, *reviews()[14:23]]
STORE = Path("saliency-store")
OPTIONS = "--precision=fp32", "--shard-size=4", "--games=4", "--idf=corpus", "--trials=100", "--judge=none"


@pytest.fixture
def start(spawn, trap, tiny_model):
    options = "--model", tiny_model, "--explainer=trapped", *OPTIONS
    return lambda *more, **others: spawn("audit", "corpus.jsonl", *options, *more, **others)


@pytest.fixture
def clean(audit_or_copy, corpus):
    return audit_or_copy(corpus(TEXTS), *OPTIONS, "--explainer=gradcam:layer=0", store="clean")


@contextmanager
def queried_meanwhile():
    counts = "select (select count(*) from documents), (select count(distinct doc_id) from token_scores)"
    answers, stop = [], threading.Event()

    def ask():
        while not stop.wait(1):
            try:
                answers.extend(connect(STORE).execute(counts).fetchall() if (STORE / "store.json").exists() else [])
            except Exception as error:
                answers.append(repr(error))

    (thread := threading.Thread(target=ask)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert (0, 0) in answers and set(answers) <= {(0, 0), (len(TEXTS), len(TEXTS))}


@pytest.mark.slow
def test_a_killed_actor_is_replaced_and_blames_no_document(start, trap, clean):
    with queried_meanwhile():
        run = start()
        assert run.until(trap.caught) is None, run.err.read_text()
        finished = modified(STORE)
        psutil.Process(*trap.caught()).kill()
        trap.open()
        assert run.until() == 0, run.err.read_text()
    assert "Shard 3 failed, and will be tried again: its worker died" in run.err.read_text()
    assert finished.items() <= modified(STORE).items()
    assert_same_rows(STORE, clean)


@pytest.mark.slow
def test_a_killed_driver_leaves_no_process_and_two_reruns_at_once_finish_its_work(start, trap, clean, saliency):
    with queried_meanwhile():
        run = start(own_prefect=True)
        assert run.until(trap.caught) is None, run.err.read_text()
        assert " running " in saliency("runs").out
        arguments = [each.cmdline() for each in run.process.children()]
        folders = [Path(each[-1]) for each in arguments if "saliency_ops.tasks.runtime.janitor" in each]
        assert len(folders) == 2 and all(folder.exists() for folder in folders) and len(run.survivors()) > 6
        run.process.kill()
        run.process.wait()
        wait_for(lambda: not run.survivors())
        assert not any(folder.exists() for folder in folders)
        assert saliency("runs").out.splitlines()[-1].split()[2:5] == ["interrupted", "24", "0.5"]

        finished, twins = modified(STORE), [start("--workers=0"), start("--workers=0")]
        assert twins[0].until(lambda: len(trap.caught()) == 3) is None  # both are in the same shard
        trap.open()
        assert [each.until() for each in twins] == [0, 0], [each.err.read_text() for each in twins]
    assert all("Resuming: 3 of 6 shards" in each.err.read_text() for each in twins)
    assert finished.items() <= modified(STORE).items()
    assert [path.name for path in STORE.glob("manifests/*/*")] == ["000001.json"]
    assert_same_rows(STORE, clean)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
def test_a_full_disk_fails_the_run_and_no_document(start, trap, clean, small_disk, ask):
    store = small_disk / "store"
    run = start(f"--store={store}")
    assert run.until(trap.caught) is None, run.err.read_text()
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(os.urandom(5 << 20))
    trap.open()
    assert run.until() == 1
    assert "No space left on device" in run.err.read_text().splitlines()[-1]
    assert ask("select count(*) from documents", store) == [(0,)]
    finished = modified(store)
    (small_disk / "ballast").unlink()
    again = start(f"--store={store}", "--workers=0")
    assert again.until() == 0, again.err.read_text()
    assert finished.items() <= modified(store).items()
    assert_same_rows(store, clean)


@pytest.mark.slow
def test_a_document_that_kills_its_worker_is_marked_and_the_others_are_explained(start, corpus, ask):
    corpus([reviews()[0], KILLS, *reviews()[1:3]])
    run = start("--shard-size=16", "--games=0")
    assert run.until() == 0, run.err.read_text()
    assert ask("select row_index, status, reason from documents where status != 'ok'") == [
        (1, "failed", "it cannot be explained, even alone (its worker died)")
    ]
    assert ask("select distinct row_index from token_scores order by 1") == [(0,), (2,), (3,)]


def test_too_many_failed_rows_fail_the_run_until_more_are_allowed(audit, ask, saliency, tmp_path):
    Path("images").mkdir()
    for name in "abc":
        architectures.picture(ord(name)).save(f"images/{name}.png")
    for name in "bc":
        (path := Path(f"images/{name}.png")).write_bytes(path.read_bytes()[:45])
    options = "images", "--model", architectures.build(tmp_path / "vit", "ViT")[0], "--explainer=rollout"
    with pytest.raises(AssertionError, match=r"2 of 3 rows failed, more than --max-failed 0\.05"):
        audit(*options)
    assert ask("select count(*) from runs") == [(0,)] and " failed " in saliency("runs").out.splitlines()[-1]
    audit(*options, "--max-failed=0.7")
    assert ask("select doc_count, failed_count from runs") == [(3, 2)]
