"""Explainers from other packages, found through real entry points."""

import sys
from pathlib import Path

import pytest

from saliency_ops import Explainer, InputError
from saliency_ops.explainers import registry
from saliency_ops.explainers.registry import all_explainers, plugin_errors
from saliency_ops.explainers.specs import parse_spec
from support.models import TEXTS
from support.plain import Plain, error
from support.plugins import install_manuals_plugin

DOCS = Path(__file__).parents[3] / "docs"
FAULTY = """
import torch
from saliency_ops.plugin import Attribution, explainer

def bare(batch): ...

short = explainer(version=1)(lambda batch: Attribution(torch.zeros(1, 1)))
raising = explainer(version=1)(lambda batch: {}["key"])
exiting = explainer(version=1)(lambda batch: __import__("sys").exit("it was run"))
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def lay_out(*entry_points):
        install_manuals_plugin(tmp_path, *entry_points)
        (tmp_path / "faulty_explainers.py").write_text(FAULTY)
        monkeypatch.syspath_prepend(tmp_path)
        registry._plugins.cache_clear()

    yield lay_out
    registry._plugins.cache_clear()
    for name in ("my_explainers", "faulty_explainers"):
        sys.modules.pop(name, None)


def test_a_plugin_runs_beside_ours_with_its_options(install, tiny_model):
    install("magnitude = my_explainers:magnitude")
    plain = Plain.load(tiny_model)
    explanations = Explainer(tiny_model, ["magnitude:layer=2", "gradcam"], "fp32").explain(TEXTS)
    for text, explanation in zip(TEXTS, explanations, strict=True):
        assert error(explanation.scores["magnitude:layer=2"], abs(plain.saliency(text, 2)[1])) < 1e-3
    assert all_explainers()["magnitude"].options["layer"].describe() == "0 (a number, auto or all)"
    assert not plugin_errors()
    with pytest.raises(InputError, match="Did you mean 'magnitude'"):
        parse_spec("magnitudes", 4)


def test_a_built_in_spec_imports_no_plugin(install, tiny_model):
    install("magnitude = my_explainers:magnitude")
    Explainer(tiny_model, ["gradcam"]).explain(["fine"])
    assert "my_explainers" not in sys.modules


@pytest.mark.parametrize(
    ("entry_points", "cause"),
    [
        (["odd = not_installed:odd"], "ModuleNotFoundError: No module named 'not_installed'"),
        (["odd = faulty_explainers:bare"], "not a function decorated with saliency_ops.plugin.explainer"),
        (["odd = faulty_explainers:short", "odd = my_explainers:magnitude"], "another plugin has the same name"),
        (["../odd = my_explainers:magnitude"], "a name may hold only"),
    ],
)
def test_a_broken_plugin_is_refused_with_its_cause_and_stops_no_other(install, entry_points, cause):
    install(*entry_points, "magnitude = my_explainers:magnitude")
    name = entry_points[0].split()[0]
    with pytest.raises(InputError, match=rf"plugin '{name}' .* cannot be used: .*{cause}"):
        parse_spec(name, 4)
    assert name not in all_explainers() and len(plugin_errors()) == 1
    assert parse_spec("magnitude", 4) and parse_spec("gradcam", 4)


def test_a_plugin_cannot_take_a_built_in_name(install):
    install("gradcam = my_explainers:magnitude")
    assert all_explainers()["gradcam"].paper == "Hou and Castanon 2023"
    assert "a built-in explainer has that name" in str(*plugin_errors())


@pytest.mark.parametrize(
    ("name", "cause"),
    [("short", r"must return an Attribution with a \(batch, positions\)"), ("raising", "fails .KeyError")],
)
def test_a_plugin_that_misbehaves_is_refused_before_any_work(install, tiny_model, name, cause):
    install(f"{name} = faulty_explainers:{name}")
    with pytest.raises(InputError, match=f"The plugin {name} {cause}"):
        Explainer(tiny_model, [name])


def test_the_manual_has_every_explainer_and_option():
    table = (DOCS / "reference" / "explainers.md").read_text().partition("## Formulas")[0]
    rows = [line for line in table.splitlines() if line.startswith("| `")]
    for name, explainer in registry.EXPLAINERS.items():
        (row,) = (each for each in rows if f"`{name}`" in each.split("|")[1])
        assert all(f"`{key}=" in row for key in explainer.options), name
        assert explainer.cost and explainer.paper


def test_a_refusal_does_not_run_the_other_plugins(install, tiny_model):
    install("short = faulty_explainers:short", "exiting = faulty_explainers:exiting")
    with pytest.raises(InputError, match="short cannot run"):
        Explainer(tiny_model, ["short"])
