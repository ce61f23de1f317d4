import os
from pathlib import Path

import psutil
import pytest

from saliency_ops.errors import RunError
from saliency_ops.tasks.pool import Job, Pool


def job(name, failures=0, how="raise"):
    return Job(name, "work", (name, failures, how), 1)


def test_actors_live_on_are_replaced_and_give_up_in_the_end(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    before = set(psutil.Process().children(recursive=True))

    def attempts(name):
        return [line.split(" ", 1) for line in (tmp_path / name).read_text().splitlines()]

    with Pool("support.workers:Flaky", tmp_path, size=2) as pool:
        pool.run("First", [job(name) for name in "abcd"])
        pool.run("Second", [job(name) for name in "ef"])
        pool.run("Third", [job("dies", 1, "die"), job("raises", 2)])
        with pytest.raises(RunError, match="hopeless failed 3 times: ValueError: no luck"):
            pool.run("Fourth", [job("hopeless", 99)])

    pids, homes = zip(*(attempt for name in "abcdef" for attempt in attempts(name)), strict=True)
    assert len(pids) == 6 and len(set(pids) - {str(os.getpid())}) == 2
    assert set(homes) == {str(Path.home())}
    assert [len(attempts(name)) for name in ("dies", "raises", "hopeless")] == [2, 3, 3]
    assert set(psutil.Process().children(recursive=True)) <= before
