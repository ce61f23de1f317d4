"""A part of the simulation in benchmarks/crashes, and some planted faults that it must find."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from support.commands import guarded_variables

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture
def simulation(orchestration, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    with import_module("benchmarks.crashes.simulate").simulation() as running:
        yield running


def test_crashes_and_interleavings_lose_and_double_nothing(tmp_path):
    """In a process of its own, which hashes its strings as a replay will."""
    options = ["--sweep", "late_data", "labelling", "label_in_audit", "--seed", "0", "1", "2"]
    command = [sys.executable, "-m", "benchmarks.crashes.simulate", *options]
    result = subprocess.run(command, cwd=ROOT, env=guarded_variables(tmp_path), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(result.stdout.split()[0]) > 50  # crashes


def test_a_seed_gives_the_same_history_again(simulation):
    first, again = (re.sub("[0-9a-f]{16,}", "", "\n".join(simulation.seed(4).machine.trace)) for _ in range(2))
    assert "CRASHES" in first and first == again


@pytest.mark.parametrize(
    ("step", "case", "finding"),
    [
        ("tasks.audit.stages.sums.Sums.after_erasure", "forgetting", "and sums"),
        ("tasks.upkeep.erasure._trim_frequencies", "forgetting", "still holds"),
        ("flows.audit.inherit_labels", "late_data", "has the label None"),
    ],
)
def test_a_step_that_is_left_out_is_found(simulation, monkeypatch, step, case, finding):
    monkeypatch.setattr(f"saliency_ops.{step}", lambda *_: [])
    simulation.sweep(case, has_ids=True)
    (failure,) = simulation.failures
    assert failure.startswith(f"--sweep {case}") and finding in failure


def test_a_run_that_becomes_current_before_it_is_committed_is_found(simulation, monkeypatch):
    from saliency_ops.flows import audit

    commit = audit.commit

    def in_the_wrong_order(run, attempt):
        audit.show_run(run, attempt.started_at)
        return commit(run, attempt)

    monkeypatch.setattr(audit, "commit", in_the_wrong_order)
    simulation.sweep("revival", has_ids=True)
    assert "has the label None" in simulation.failures[0]  # it was current before it could inherit any
