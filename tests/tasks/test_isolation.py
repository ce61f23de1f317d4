"""The search for fatal documents, against workers that are only a rule for when a job fails."""

from contextlib import suppress
from itertools import count

import pytest

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.audit.isolation import Isolation
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import StageJob
from saliency_ops.tasks.audit.stages.scores import Scores
from saliency_ops.tasks.pool.jobs import Fault
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.backends import DryRun

DIED = Fault("its worker died", may_be_a_document=True)


def left_out(tmp_path, fault_of, most_failed=5, row_count=100):
    """The rows without which the job was done in the end, and how many jobs that took."""
    run = Run(Store.at(tmp_path), None, None, None, [])
    steps = Isolation(most_failed).steps(StageJob("Shard 0", row_count, Scores(), run, 0, range(row_count), []))
    jobs = [next(steps)]
    with suppress(StopIteration):
        while True:
            jobs.append(steps.send(fault_of(set(range(row_count)) - set(jobs[-1].run.left_out))))
    assert not isinstance(jobs[-1].run.store.backend, DryRun)
    return sorted(jobs[-1].run.left_out), len(jobs)


def test_exactly_the_fatal_rows_are_left_out_in_far_fewer_jobs_than_rows(tmp_path):
    rows, job_count = left_out(tmp_path, lambda rows: DIED if rows & {7, 900} else None, row_count=1000)
    assert rows == [7, 900] and job_count < 100


@pytest.mark.parametrize("deaths", [{0, 1}, {0, 1, 2}, {0, 1, 2, 4, 5, 6, 7}, {0, 1, 2, 4, 5, 6, 7, 8, 9}])
def test_workers_that_are_killed_now_and_then_mark_no_row(tmp_path, deaths):
    numbers = count()
    assert left_out(tmp_path, lambda _: DIED if next(numbers) in deaths else None)[0] == []


@pytest.mark.parametrize(
    ("fault_of", "message"),
    [
        (lambda _: Fault("No space left", may_be_a_document=False), "failed 3 times: No space left"),
        (lambda _: DIED, "failed 3 times: its worker died"),
        (lambda rows: DIED if len(rows) > 50 else None, "No single document is the cause"),
        (lambda rows: DIED if rows & set(range(10, 20)) else None, "More than 5 documents failed"),
    ],
)
def test_other_failures_end_the_run(tmp_path, fault_of, message):
    with pytest.raises(RunError, match=message):
        left_out(tmp_path, fault_of)
