"""The manual's examples run: the tutorial as it is printed, and the others on tiny models."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import manual
from support.commands import guarded_variables

pytestmark = pytest.mark.slow

PAGES = [
    page
    for page in manual.PAGES_WITH_EXAMPLES
    if page != manual.TUTORIAL
    and any(each.is_run and each.language in ("sh", "sql", "python") for each in manual.blocks(page))
]
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
RUN_ID = re.compile(r"\b[0-9a-f]{16}\b")


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    variables = guarded_variables(folder)
    variables["PYTHONPATH"] += f":{manual.ROOT / 'tests'}"
    command = [sys.executable, Path(__file__).with_name("run_examples.py"), folder, *PAGES]
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert not (folder / "guard.log").exists()
    return json.loads(result.stdout)


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(problems, page):
    assert problems[page] is None, problems[page]


def is_shown_as(shown, printed):
    """Run ids, padding and the last digits of a score may differ between machines."""
    shown, printed = (" ".join(RUN_ID.sub("RUN", line).split()) for line in (shown, printed))
    ours, theirs = ([float(each) for each in NUMBER.findall(line)] for line in (shown, printed))
    return NUMBER.sub("", shown) == NUMBER.sub("", printed) and ours == pytest.approx(theirs, rel=0.02, abs=0.02)


def test_the_tutorial_prints_what_it_shows(tmp_path):
    (tmp_path / "examples").symlink_to(manual.ROOT / "examples")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT", "RAY"))}
    variables |= {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "SALIENCY_CACHE": str(tmp_path / "cache"),
    }
    printed, checked = "", 0
    for block in manual.blocks(manual.TUTORIAL):
        if block.language == "toml":  # its first line is a comment that names the file
            (tmp_path / block.code.splitlines()[0].removeprefix("# ")).write_text(block.code)
        elif block.language == "sh" and block.is_run:
            result = subprocess.run(
                ["bash", "-ec", block.code], cwd=tmp_path, env=variables, capture_output=True, text=True
            )
            assert result.returncode == 0, result.stderr
            printed = result.stdout
        elif block.language == "text":
            for line in block.code.splitlines():
                if line.strip(" -…"):
                    assert any(is_shown_as(line, each) for each in printed.splitlines()), (
                        f"{line}\nis not in\n{printed}"
                    )
                    checked += 1
    assert checked
