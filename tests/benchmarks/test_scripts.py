"""The benchmarks take too long to run here. These tests notice when a change breaks their imports or their pages."""

import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPTS = sorted(
    f"{path.parent.name}.{path.stem}"
    for path in ROOT.glob("benchmarks/*/*.py")
    if "\ndef main(" in path.read_text("utf-8")
)


@pytest.fixture(autouse=True)
def from_the_root(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_imports_shows_its_help_and_is_in_the_readme(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script, "--help"])
    with pytest.raises(SystemExit) as stopped:
        import_module(f"benchmarks.{script}").main()
    assert stopped.value.code == 0
    assert capsys.readouterr().out.startswith("usage:")
    assert f"`{script.partition('.')[2]}`" in (ROOT / "benchmarks/README.md").read_text("utf-8")


@pytest.mark.parametrize(("name", "writer"), [("leaderboard", "quality.leaderboard_page"), ("papers", "papers.page")])
def test_a_generated_page_is_what_its_results_give(name, writer):
    results = import_module("benchmarks.common.results").read_results(ROOT / f"benchmarks/results/{name}.json")
    written = import_module(f"benchmarks.{writer}").page(results)
    assert written == (ROOT / f"docs/figures/{name}.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("metric", "low", "high", "expected"),
    [
        ("revealing_auc", 0.1, 0.2, "better"),
        ("revealing_auc", -0.2, -0.1, "worse"),
        ("hiding_auc", -0.2, -0.1, "better"),
        ("log_odds:form=code", 0.1, 0.2, "worse"),
        ("hiding_auc", -0.1, 0.1, "unclear"),
        ("aopc", 0, 0, "unclear"),
        ("aopc", None, None, "unclear"),
    ],
)
def test_a_verdict_needs_an_interval_that_leaves_out_zero(metric, low, high, expected):
    assert import_module("benchmarks.papers.tables").verdict(metric, low, high) == expected
