import os
from pathlib import Path

import psutil
import pytest

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.settings import Working
from support.commands import wait_for
from support.workers import Call, Chore


def job(name, failures=0, how="raise"):
    return Call(name, 1, "work", (name, failures, how))


@pytest.mark.slow
def test_actors_live_on_are_replaced_and_give_up_in_the_end(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    before = set(psutil.Process().children(recursive=True))

    def attempts(name):
        return [line.split(" ", 1) for line in (tmp_path / name).read_text().splitlines()]

    with Pool("support.workers:Flaky", Working(workers=2, timeout=4)) as pool:
        pool.run("First", tmp_path, [job(name, 0, "meet") for name in "abcd"])
        pool.run("Second", tmp_path, [*(job(name) for name in "ef"), Call("priority", 1, "note_priority")])
        pool.run("Third", tmp_path, [job("dies", 1, "die"), job("raises", 2)])
        pool.run("Slow", tmp_path, [job("hangs", 1, "hang"), Call("plods", 0, "plod", ("plods", 9))])
        with pytest.raises(RunError, match="hopeless failed 3 times: ValueError: no luck"):
            pool.run("Fourth", tmp_path, [job("hopeless", 99)])

    pids, homes = zip(*(attempt for name in "abcdef" for attempt in attempts(name)), strict=True)
    assert len(pids) == 6 and len(set(pids) - {str(os.getpid())}) == 2
    assert int((tmp_path / "priority").read_text()) == os.nice(0)
    assert set(homes) == {str(Path.home())}
    assert [len(attempts(name)) for name in ("dies", "raises", "hopeless", "hangs", "plods")] == [2, 3, 3, 2, 1]
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.mark.slow
def test_a_worker_that_was_loaded_ahead_is_kept_and_ray_runs_no_service_that_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    with Pool("support.workers:Flaky", Working(workers=1)) as pool:
        pool.warm_up()
        pool.load_ahead(tmp_path / "missing")  # a guess that fails costs nothing but its time
        pool.load_ahead(tmp_path)
        wait_for((tmp_path / "loads").exists)
        pool.run("Only", tmp_path, [job("a")])
        programs = {Path(word).name for each in psutil.Process().children() for word in each.cmdline()}
    assert (tmp_path / "loads").read_text().split() == (tmp_path / "a").read_text().split()[:1]
    assert "raylet" in programs and not programs & {"monitor.py", "dashboard.py", "log_monitor.py"}


@pytest.mark.slow
def test_a_job_without_a_model_may_take_long_but_a_frozen_one_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    with Pool("support.workers:Flaky", Working(workers=1, timeout=8)) as pool:
        pool.run("Only", None, [Chore("chore", 0, tmp_path / "log", seconds=12)])
    assert len(set((tmp_path / "log").read_text().split())) == 2


@pytest.mark.slow
def test_a_ray_that_starts_too_slowly_is_reported_without_a_traceback(monkeypatch):
    def init(**_):
        raise Exception("The current node timed out during startup. This could happen because some of the raylet")

    monkeypatch.setattr("ray.init", init)
    with pytest.raises(RunError, match="Run the command again"), Pool("support.workers:Flaky", Working()) as pool:
        pool.warm_up()


@pytest.mark.parametrize(("share", "expected"), [(0, "0"), (None, "None")])
def test_a_worker_in_this_process_is_told_to_leave_the_gpu_alone(tmp_path, share, expected):
    with Pool("support.workers:Flaky", Working(workers=0, gpus_per_worker=share), gpu_count=1) as pool:
        pool.run("Only", tmp_path, [Call("share", 1, "note_gpu_share")])
    assert (tmp_path / "share").read_text() == expected
    assert "SALIENCY_GPU_SHARE" not in os.environ
