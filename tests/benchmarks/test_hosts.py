"""The services of infra/ on hosts that share nothing but a network: the short form of `benchmarks.cluster.faults`."""

import socket
from importlib import import_module
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
# A view that only this stage can fill.
STAGES = {
    "pilot": "layer_coherence",
    "learning": "students",
    "scores": "token_scores",
    "sentences": "sentence_scores",
    "metrics": "game_steps",
    "cues": "shortcuts",
    "trials": "interventions",
    "identity": "identity_swaps",
    "truncation": "truncation_trials",
    "sums": "class_words",
}


@pytest.fixture
def faults(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return import_module("benchmarks.cluster.faults")


@pytest.fixture
def cluster(faults, tmp_path):
    if reason := faults.obstacle():
        pytest.skip(reason)
    before = set(psutil.Process().children(recursive=True)), socket.if_nameindex()
    with faults.started(tmp_path) as started:
        yield started
    assert set(psutil.Process().children(recursive=True)) <= before[0] and socket.if_nameindex() == before[1]


@pytest.mark.slow
def test_a_backfill_that_meets_every_fault_has_the_views_of_a_scheduled_audit(faults, cluster):
    check_hosts_are_apart(cluster)
    undisturbed = faults.scheduled_audit(cluster)
    assert [row["doc_count"] for row in undisturbed["runs"]] == [faults.ROWS_A_DAY] * len(faults.DAYS)
    assert [stage for stage, view in STAGES.items() if not undisturbed[view]] == []
    assert {"drift", "served-mismatch"} <= {row["kind"] for row in undisturbed["checks"]} and undisturbed["alerts"]
    reports = {each.path for each in cluster.requests() if each.method == "PUT" and each.path.endswith("report.html")}
    assert len(reports) == len(faults.DAYS)

    backfill = faults.struck(cluster, list(faults.STRIKES))
    assert faults.views.differences(faults.views_of(cluster, backfill.store), undisturbed) == []
    assert len(backfill.errors) == 2 and all("the same command goes on" in error for error in backfill.errors)
    assert "lost its node" in backfill.command.output


def check_hosts_are_apart(cluster):
    cluster.run("ray-head", "touch", "/tmp/own", "own")
    look = "hostname; ip route show default; find /tmp/own own 2>/dev/null; getent hosts postgres; true"
    assert cluster.run("ray-worker-1", "sh", "-c", look).split() == ["ray-worker-1"]
    for url in "s3:8333/example-bucket", "ray-head:8265/api/jobs/", "prefect:4200/api/admin/settings":
        cluster.finish(stranger := cluster.start("ray-worker-1", "wget", "--tries=1", f"http://{url}"))
        assert "401 Unauthorized" in stranger.output or "403 Forbidden" in stranger.output


@pytest.mark.parametrize(
    ("rows", "is_same"),
    [
        ([("b", 2.0, [1.0], "later"), ("a", 1 + 1e-12, [1.0], "later")], True),
        ([("a", 1.0, [1.0], "now")], False),
        ([("a", 1.0, [1.0], "now"), ("a", 1.0, [1.0], "now")], False),
        ([("a", 2.0, [1.0], "now"), ("b", 1.0, [1.0], "now")], False),
        ([("a", 1.0, [1.001], "now"), ("b", 2.0, [1.0], "now")], False),
        ([("a", None, [1.0], "now"), ("b", 2.0, [1.0], "now")], False),
    ],
)
def test_views_may_differ_only_in_order_rounding_and_time(faults, rows, is_same):
    def views(rows):
        named = [dict(zip(("doc_id", "score", "scores", "created_at"), row, strict=True)) for row in rows]
        return {path.stem: [] for path in ROOT.glob("sql/views/*.sql")} | {"word_scores": named}

    original = views([("a", 1.0, [1.0], "now"), ("b", 2.0, [1.0], "now")])
    assert (faults.views.differences(views(rows), original) == []) == is_same
