"""Commands run in this process with no Prefect server, unless a test asks for the fixture `prefect_server`."""

import json
import os
import shutil
import signal
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import pytest

from saliency_ops import connect
from saliency_ops.flows.cli import main
from support.commands import Watched
from support.orchestration import Orchestration

FLOW_COMMANDS = ("audit", "backfill", "check", "idf", "schedule")


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def slow_to_make(tmp_path_factory):
    """The parts of the cache that take seconds, which all the tests share: the charting library, Prefect's database."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "slow-to-make"
    for name in ("report", "prefect"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def orchestration():
    with Orchestration.reserved() as reserved:
        yield reserved


@pytest.fixture(scope="session")
def prefect_server(orchestration, slow_to_make):
    """One embedded server for all the flows that run in this process, whatever server the developer has set."""
    with pytest.MonkeyPatch.context() as variables:
        variables.setenv("SALIENCY_CACHE", str(slow_to_make))
        with orchestration.served() as url:
            yield url


@pytest.fixture(autouse=True)
def scratch(tmp_path, tmp_path_factory, monkeypatch, slow_to_make):
    monkeypatch.chdir(tmp_path)
    cache = tmp_path_factory.mktemp("cache")
    for folder in slow_to_make.iterdir():
        (cache / folder.name).symlink_to(folder)
    monkeypatch.setenv("SALIENCY_CACHE", str(cache))
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def saliency(request, capsys, orchestration):
    """Runs the command in this process."""
    has_server = "prefect_server" in request.fixturenames

    def run(*arguments):
        capsys.readouterr()
        try:
            with nullcontext() if has_server or arguments[0] not in FLOW_COMMANDS else orchestration.plain_calls():
                status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def corpus(tmp_path):
    """Writes texts, or whole rows, as JSONL."""

    def write(rows, name="corpus.jsonl"):
        lines = [json.dumps(row if isinstance(row, dict) else {"text": row}) for row in rows]
        (tmp_path / name).write_text("\n".join(lines))
        return name

    return write


@pytest.fixture
def audit(saliency, tiny_model):
    """Audits with the tiny model and without Ray. Later options overrule these.

    A summary takes as long as the rest of such an audit, so there is no `out` unless the test asks for it.
    """

    def run(*arguments, report=False, summary=False):
        options = "--workers=0", "--precision=fp32", "--games=0", "--trials=0", *["--no-report"] * (not report)
        with nullcontext() if summary else patch("saliency_ops.flows.audit.write_summary"):
            result = saliency("audit", "--model", tiny_model, *options, *arguments)
        assert result.status == 0, result.err
        return result if summary else replace(result, out=None)

    return run


@pytest.fixture(scope="session")
def finished_stores():
    return {}


@pytest.fixture
def audit_or_copy(audit, finished_stores, tmp_path_factory):
    """Makes a new store. If another test has audited the same rows with the same options, it is a copy of that one."""

    def run(corpus, *options, store="saliency-store"):
        if (key := (corpus, Path(corpus).read_text(), *options)) in finished_stores:
            shutil.copytree(finished_stores[key], store)
        else:
            audit(corpus, *options, f"--store={store}")
            finished_stores[key] = shutil.copytree(store, tmp_path_factory.mktemp("finished") / "store")
        return store

    return run


@pytest.fixture
def ask():
    return lambda query, store="saliency-store": connect(store).execute(query).fetchall()


@pytest.fixture
def spawn(request, tmp_path):
    """Starts the installed command. It reports to the tests' Prefect server, unless it is to start its own."""
    started = []

    def start(*arguments, own_prefect=False, variables=None, **options):
        shared = {}
        if not own_prefect:
            request.getfixturevalue("prefect_server")
            shared = {key: os.environ[key] for key in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING")}
        started.append(Watched(tmp_path, *arguments, variables=shared | (variables or {}), **options))
        return started[-1]

    yield start
    for each in started:
        each.kill()
    assert not (tmp_path / "guard.log").exists()


@pytest.fixture
def trap(tmp_path, monkeypatch):
    from support.traps import Trap

    monkeypatch.setenv("TRAP", str((trap := Trap(tmp_path)).path))
    return trap
