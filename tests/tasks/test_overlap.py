"""Windows side by side, with plain functions in place of audits."""

import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from saliency_ops.tasks.audit.overlap import PLAN, Place, overlapped, side_by_side
from saliency_ops.tasks.pool.jobs import Stopped
from saliency_ops.tasks.runtime import notice

PATIENCE = 60


def pool_of(worker_count, has_ray=True):
    shape, stopped = SimpleNamespace(room=lambda: worker_count), threading.Event()
    return SimpleNamespace(has_ray=has_ray, is_short_of_work=True, shape=shape, stop=stopped.set, stopped=stopped)


def planned(place):
    with place.step(PLAN, in_order=True):
        pass


def test_windows_work_at_once_and_commit_in_their_order_even_past_one_that_fails(capsys):
    together, committed = threading.Barrier(4, timeout=PATIENCE), []
    finished = {window: threading.Event() for window in "abcd"}

    def work(window, place):
        planned(place)
        together.wait()
        if window != "d":  # the last is ready first
            assert finished[chr(ord(window) + 1)].wait(PATIENCE)
        finished[window].set()
        if window == "b":
            return "failed"
        with place.step("commit", in_order=True):
            committed.append(window)
            notice("Committed.")
        return "done"

    assert list(overlapped(pool_of(8), "abcd", work)) == ["done", "failed", "done", "done"]
    assert committed == ["a", "c", "d"]
    assert capsys.readouterr().err == "a: Committed.\nc: Committed.\nd: Committed.\n"


@pytest.mark.parametrize(("worker_count", "is_short_of_work", "most"), [(1, True, 2), (99, True, 16), (99, False, 1)])
def test_no_more_windows_begin_than_the_workers_can_use(worker_count, is_short_of_work, most):
    (pool := pool_of(worker_count)).is_short_of_work = is_short_of_work
    together, ahead = threading.Barrier(most, timeout=PATIENCE), []

    def work(window, place):
        ahead.append(len(place.ahead))
        planned(place)
        if window < most:
            together.wait()

    list(overlapped(pool, range(most + 3), work))
    assert max(ahead) == most - 1


def test_until_ray_has_started_windows_stay_in_the_calling_thread():
    pool = pool_of(2, has_ray=False)

    def work(window, place):
        pool.has_ray = window != "a"
        return threading.current_thread() is threading.main_thread()

    assert list(overlapped(pool, "abcd", work)) == [True, True, False, False]


def test_an_unforeseen_error_stops_the_pool_and_the_other_windows():
    pool, second_began, endings = pool_of(2), threading.Event(), []

    def work(window, place):
        planned(place)
        if window == "a":
            assert second_began.wait(PATIENCE)
            raise ZeroDivisionError
        second_began.set()
        assert pool.stopped.wait(PATIENCE)
        try:
            with place.step("commit", in_order=True):
                endings.append("committed")
        except Stopped:
            endings.append("stopped")

    with pytest.raises(ZeroDivisionError), closing(overlapped(pool, "ab", work)) as outcomes:
        list(outcomes)
    assert endings == ["stopped"]


def test_branches_work_at_once_and_finish_though_one_fails():
    together, finished = threading.Barrier(3, timeout=PATIENCE), []

    def fails():
        together.wait()
        raise OSError("full")

    def works():
        together.wait()
        finished.append(True)

    with pytest.raises(OSError, match="full"):
        side_by_side(pool := pool_of(2), Place(), [fails, works, works])
    assert finished == [True, True] and not pool.stopped.is_set()
