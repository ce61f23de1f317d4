"""The installed command with nothing configured: its own Prefect server and Ray cluster, watched from outside."""

import ipaddress
import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

import support
from saliency_ops.flows import embedded
from support.plugins import install_manuals_plugin
from support.rows import assert_same_rows
from support.tiny import REVIEWS


@pytest.fixture
def start(spawn, tiny_model):
    options = "--model", tiny_model, "--precision=fp32", "--shard-size=4", "--games=20", "--idf=corpus"
    options += ("--trials=0",)
    return lambda *arguments: spawn("audit", REVIEWS, *options, *arguments, own_prefect=True)


def shards():
    return {path: path.stat().st_mtime_ns for path in Path("saliency-store").glob("runs/*/documents/*.parquet")}


def test_an_audit_on_ray_and_prefect_stores_what_this_process_does_and_leaves_nothing_behind(start, audit, tiny_model):
    options = "--limit=8", "--games=2", "--explainer=gates", "--workers=1", "--min-doc-count=1"
    options += "--trials=200", f"--judge={tiny_model.with_name('base')}"
    run = start(*options)
    assert run.until() == 0, run.err.read_text()
    assert "8 of 8 rows explained" in run.out.read_text() and Path(run.out.read_text().split()[-1]).exists()
    assert run.survivors() == [] and len(run.seen) > 4 and list(run.home.iterdir()) == []
    assert {host.removeprefix("::ffff:") for host in run.hosts} == {"127.0.0.1"}
    audit(REVIEWS, *options, "--workers=0", "--idf=corpus", "--store=alone")
    assert_same_rows("saliency-store", "alone")


@pytest.mark.slow
def test_ctrl_c_leaves_nothing_running_and_the_same_command_finishes_on_loopback(start, audit, ask, tmp_path):
    first = start("--games=all")
    assert first.until(shards) is None
    for _ in range(3):  # people press it more than once
        os.killpg(first.process.pid, signal.SIGINT)
        time.sleep(0.05)
    assert first.until() == 130
    assert first.survivors() == [] and len(first.seen) > 4
    assert first.err.read_text().splitlines()[-1].startswith("Interrupted") and "Traceback" not in first.err.read_text()

    finished = shards()
    install_manuals_plugin(tmp_path / "plugins", "magnitude = my_explainers:magnitude")
    second = start("--workers=2", "--explainer=decoded-gradcam", "--explainer=gates", "--explainer=magnitude")
    assert second.until() == 0, second.err.read_text()
    assert second.survivors() == [] and finished.items() <= shards().items()
    addresses = [ipaddress.ip_address(host.removeprefix("::ffff:")) for host in first.hosts | second.hosts]
    assert addresses and all(address.is_loopback for address in addresses)
    assert not second.guard_log.exists() and list(second.home.iterdir()) == []
    expected = ("Reading", "Using", "Resuming", "Explaining", "Playing", "Testing shortcuts")
    assert [line for line in second.err.read_text().splitlines() if not line.startswith(expected)] == []

    audit(REVIEWS, "--games=20", "--idf=corpus", "--store=alone")
    metrics = "select explainer, metric, round(value, 6) from metrics where method != 'magnitude'"
    for query in ("select doc_id, predicted from documents", metrics):
        assert sorted(ask(query)) == sorted(ask(query, "alone"))
    plugged = "select count(distinct row_index), min(score) >= 0 from token_scores where method = 'magnitude'"
    assert ask(plugged) == [(200, True)]


@pytest.mark.slow
def test_sigterm_to_the_driver_alone_stops_it_while_it_waits_for_a_worker(start):
    run = start("--games=all")
    assert run.until(shards) is None
    actors = [each for each in run.survivors() if each.name().startswith("ray::Actor")]
    assert len(actors) == 1
    actors[0].suspend()
    time.sleep(2)
    run.process.terminate()
    assert run.until() == 130
    assert run.survivors() == [] and "Traceback" not in run.err.read_text()


def test_the_guard_notices_a_name_that_is_not_this_machines(tmp_path):
    variables = {"PYTHONPATH": str(Path(support.__file__).with_name("guard")), "GUARD_LOG": "guard.log"}
    # The event alone, with no look-up behind it.
    script = "import sys; sys.audit('socket.getaddrinfo', 'example.invalid', 80, 0, 0, 0)"
    assert subprocess.run([sys.executable, "-c", script], env=os.environ | variables, capture_output=True).returncode
    assert "example.invalid" in Path("guard.log").read_text()


PROFILES = """
active = "team"
profiles.team.PREFECT_API_URL = "http://me:secret@127.0.0.1:4200/api"
profiles.alone.PREFECT_LOGGING_LEVEL = "INFO"
"""


@pytest.mark.parametrize(
    ("profiles", "variables", "is_told"),
    [
        (PROFILES, {}, True),
        (PROFILES, {"PREFECT_PROFILE": "alone"}, False),
        (PROFILES, {"PREFECT_API_URL": "http://127.0.0.1:4200/api"}, False),
        ("not TOML", {}, False),
    ],
    ids=["ignored", "no server", "used", "damaged"],
)
def test_a_profiles_server_that_is_ignored_gets_a_notice(monkeypatch, capsys, tmp_path, profiles, variables, is_told):
    (tmp_path / "profiles.toml").write_text(profiles)
    for name in "PREFECT_API_URL", "PREFECT_PROFILE", "PREFECT_PROFILES_PATH":
        monkeypatch.delenv(name, raising=False)
    for name, value in (variables | {"PREFECT_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(embedded, "_serving", lambda *_: nullcontext())
    with embedded.starting_prefect_api():
        told = capsys.readouterr().err
    assert ("'team'" in told and "PREFECT_API_URL" in told) if is_told else not told
    assert "secret" not in told
