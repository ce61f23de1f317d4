"""The example notebook, in a real kernel and on real Ray and Prefect. A tiny model lies under its model's name."""

import json
import shutil
from pathlib import Path

import pytest

from support.commands import Watched
from support.manual import ROOT

NOTEBOOK = ROOT / "examples" / "audit.ipynb"
ROW_COUNT = 6


def code_cells(path):
    return [cell for cell in json.loads(path.read_text("utf-8"))["cells"] if cell["cell_type"] == "code"]


def test_the_notebook_stores_no_outputs():
    assert {(len(cell["outputs"]), cell["execution_count"]) for cell in code_cells(NOTEBOOK)} == {(0, None)}


@pytest.mark.slow
def test_the_notebook_runs_and_its_second_audit_does_nothing(tmp_path, monkeypatch, tiny_model):
    from saliency_ops.engine.judge import DEFAULT_JUDGE

    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_model, "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    shutil.copytree(tiny_model.with_name("base"), DEFAULT_JUDGE)
    Path("guests.jsonl").write_text("\n".join(NOTEBOOK.with_name("guests.jsonl").read_text().splitlines()[:ROW_COUNT]))
    program = Watched(tmp_path, Path(__file__).with_name("run_notebook.py"), NOTEBOOK, program="python")
    try:
        assert program.until() == 0, program.err.read_text()
        assert program.survivors() == [] and not program.guard_log.exists()
    finally:
        program.kill()
    assert {host.removeprefix("::ffff:") for host in program.hosts} == {"127.0.0.1"}
    _, first, *_, second = (json.dumps(cell["outputs"]) for cell in code_cells(Path("executed.ipynb")))
    assert "text/html" in first and f"{ROW_COUNT} of {ROW_COUNT} documents explained" in first
    assert "Nothing to do" in second and "(True," in second
    assert not any(word in first + second for word in ("Traceback", "Warning", "Flow run"))
