"""The installed command with nothing configured: its own Prefect server and Ray cluster, watched from outside."""

import ipaddress
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import support
from saliency_ops.tasks.janitor import is_alive
from support.plugins import install_manuals_plugin
from support.tiny import REVIEWS

PATIENCE = 300


class Watched:
    """A command in a process group of its own, and every process and listening address that it was seen to have."""

    def __init__(self, folder, *arguments):
        self.home, self.guard_log, self.err = folder / "home", folder / "guard.log", folder / "err.log"
        self.home.mkdir(exist_ok=True)
        ours = ("PREFECT", "RAY", "DO_NOT_TRACK")  # the command must set these itself
        variables = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        guard = Path(support.__file__).with_name("guard")
        variables |= {
            "HOME": str(self.home),
            "PYTHONPATH": f"{guard}:{folder / 'plugins'}",
            "GUARD_LOG": str(self.guard_log),
        }
        command = [Path(sys.executable).with_name("saliency"), *arguments]
        # A runner in the background ignores Ctrl-C, and its children would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.err.open("w") as err:
            self.process = psutil.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=err, process_group=0)
        self.seen, self.hosts = {self.process}, set()

    def until(self, condition=lambda: False):
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and not condition():
            assert time.monotonic() < deadline
            with suppress(psutil.Error):
                self.seen.update(self.process.children(recursive=True))
            for process in self.seen:
                with suppress(psutil.Error):
                    self.hosts.update(each.laddr.ip for each in process.net_connections() if each.status == "LISTEN")
            time.sleep(0.3)
        return self.process.returncode

    def survivors(self):
        return list(filter(is_alive, self.seen))


@pytest.fixture
def start(tmp_path, tiny_model):
    started = []

    def audit(*arguments):
        options = "--model", tiny_model, "--precision=fp32", "--shard-size=4", "--games=20", "--idf=corpus"
        started.append(Watched(tmp_path, "audit", REVIEWS, *options, *arguments))
        return started[-1]

    yield audit
    for process in (process for each in started for process in each.survivors()):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def shards():
    return {path: path.stat().st_mtime_ns for path in Path("saliency-store").glob("runs/*/documents/*.parquet")}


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
    lines = second.err.read_text().splitlines()
    assert [
        line for line in lines if not line.startswith(("Reading", "Using", "Resuming", "Explaining", "Playing"))
    ] == []

    audit(REVIEWS, "--games=20", "--idf=corpus", "--store=alone")
    metrics = "select explainer, metric, round(value, 6) from metrics where method != 'magnitude'"
    for query in ("select doc_id, predicted from documents", metrics):
        assert sorted(ask(query)) == sorted(ask(query, "alone"))
    plugged = "select count(distinct row_index), min(score) >= 0 from token_scores where method = 'magnitude'"
    assert ask(plugged) == [(200, True)]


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


def test_a_killed_driver_takes_its_processes_and_folders_with_it(start):
    run = start("--games=all")
    assert run.until(shards) is None
    arguments = [each.cmdline() for each in run.process.children()]
    folders = [Path(each[-1]) for each in arguments if "saliency_ops.tasks.janitor" in each]
    assert len(folders) == 2 and all(folder.exists() for folder in folders)
    run.process.kill()
    deadline = time.monotonic() + PATIENCE
    while run.survivors() and time.monotonic() < deadline:
        time.sleep(0.3)
    assert run.survivors() == [] and not any(folder.exists() for folder in folders)


def test_the_guard_notices_a_name_that_is_not_this_machines(tmp_path):
    variables = {"PYTHONPATH": str(Path(support.__file__).with_name("guard")), "GUARD_LOG": "guard.log"}
    # The event alone, with no look-up behind it.
    script = "import sys; sys.audit('socket.getaddrinfo', 'example.invalid', 80, 0, 0, 0)"
    assert subprocess.run([sys.executable, "-c", script], env=os.environ | variables, capture_output=True).returncode
    assert "example.invalid" in Path("guard.log").read_text()
