"""The estimate's arithmetic, on costs that are made up."""

from types import SimpleNamespace

import pytest

from saliency_ops.tasks.audit.foresight import Foreseen
from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.estimate import scaling
from saliency_ops.tasks.estimate.sample_audit import FileCost, SampleCost
from saliency_ops.tasks.estimate.scaling import Estimate, scaled


def run_of(rows, tokens, games, shard_size=100):
    """Four characters make a token, and each row has two more."""
    part = SimpleNamespace(row_count=rows, character_count=rows * (tokens - 2) * 4)
    plan = Plan.model_construct(parts=[part], row_count=rows, shard_size=shard_size)
    resolved = SimpleNamespace(choices=SimpleNamespace(long="cut"), reads_images=False, max_length=512)
    return SimpleNamespace(plan=plan, resolved=resolved, settings=SimpleNamespace(games=games))


def test_each_cost_grows_with_its_own_measure(monkeypatch):
    monkeypatch.setattr(scaling, "budget_of", lambda run: 500)
    seconds = {"documents": 2, "games": 3, "predicting": 1, "choosing": 40, "exams": 7, "driving": 5}
    files = [FileCost("scores", False, 1000, 300), FileCost(None, False, 0, 9000), FileCost(None, True, 0, 77)]
    cost = SampleCost(run_of(rows=100, tokens=20, games=10), seconds, files)
    last_shard = {"scores": [SimpleNamespace(job=2)]}
    windows = [
        Foreseen(None, run_of(rows=1000, tokens=40, games=50), reading_seconds=4),
        Foreseen(None, run_of(rows=100, tokens=20, games=50), reading_seconds=2),
        Foreseen(None, run_of(rows=250, tokens=20, games=50), 1, last_shard, has_begun=True),
        Foreseen(None, reading_seconds=0.5),
    ]
    found = scaled(cost, windows, is_new_store=True)
    # The windows have 20, 1 and 0.5 times the sample's tokens left, and 10, 5 and 0 times its games and predictions.
    assert found.worker_seconds == pytest.approx(2 * 21.5 + 3 * 15 + 1 * 15 + 40 + 7 * 2)
    assert (found.window_count, found.driver_seconds) == (3, 7.5 + 3 * 5)
    assert found.size == pytest.approx(1000 * (10 + 1 + 1) + 300 * 21.5 + 2 * 9000 + 77)


@pytest.mark.parametrize(
    ("worker_count", "expected"),
    [(0, "about 10 hours in one process"), (4, "about 2.5 hours on 4 workers"), (500, "about 10 minutes on 500")],
)
def test_more_workers_help_until_the_driver_sets_the_pace(worker_count, expected):
    told = Estimate(window_count=10, worker_seconds=36_000, driver_seconds=600, size=2.5e9).described(worker_count)
    assert expected in told and "about 2.5 GB" in told
