"""On a stand-in GPU, no tensor of the CPU's meets one of the GPU's, and the results are the CPU's."""

from dataclasses import astuple

import numpy as np
import pytest
import torch

from saliency_ops.engine import variants
from saliency_ops.evaluation import pilot
from saliency_ops.evaluation.games import play
from saliency_ops.evaluation.metrics.registry import METRICS, Case, parse_metric
from saliency_ops.explainers import maps
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import parse_specs
from saliency_ops.problems.base import Gold
from support import architectures
from support.models import TEXTS, every_spec, load, scores
from support.plain import error
from support.stand_in import GPU, DeviceError, stand_in_gpu

TASKS = {
    "pair": ("BERT", architectures.PAIRS[1:]),
    "answer": ("BERT, question answering", architectures.PAIRS[::2]),
    "image": ("ViT", architectures.rows_for("ViT")[:2]),
}


def on_both(work):
    """What `work` gives on the stand-in, and on the CPU."""
    with stand_in_gpu():
        found = work("cuda")
    return found, work("cpu")


def assert_same_scores(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert [spec for spec in theirs if not error(ours[spec], theirs[spec]) < 2e-3] == []


def served(model, task):
    """Only the tuned engine exposes the vectors of patches."""
    is_refused = task == "image" and model.engine.name == "general"
    refused = ("simple", "smooth", "integrated") if is_refused else ()
    refining = ["integrated-gradients"] if task == "pair" else []  # samples=auto is slow, and the same on any task
    return [spec for spec in [*every_spec(model), *refining] if spec.partition(":")[0] not in refused]


def games_and_metrics(model, rows):
    """Every number that they give."""
    (spec,), examples = parse_specs(["cat"], model.engine.layer_count), model.problem.encode(rows)

    def again(examples, targets):
        return [each.scores[spec] for each in explain(model, examples, [spec], targets)]

    marks = [(0, 3)], Gold(["fine"], (0, 4)), np.tri(architectures.SIDE, dtype=np.uint8) * 255
    results = zip(examples, explain(model, examples, [spec]), strict=True)
    cases = [Case(example, r.outputs, r.target, r.scores[spec], again, *marks) for example, r in results]
    suited = [parse_metric(name)[0] for name, metric in METRICS.items() if metric.suits(model.problem)]
    found = [play(model, cases), *(metric.compute(model, cases) for metric in suited)]
    return [value for by_case in found for steps in by_case for step in steps for value in astuple(step)]


@pytest.mark.parametrize("task", TASKS)
def test_every_explainer_the_games_and_every_metric(architecture, engine_name, task):
    name, rows = TASKS[task]
    folder = architecture(name)

    def work(device):
        model = load(folder, engine_name, device=device, decodes=task != "image")
        return scores(model, rows, served(model, task)), games_and_metrics(model, rows)

    (found_scores, found), (expected_scores, expected) = on_both(work)
    assert_same_scores(found_scores, expected_scores)
    assert len(found) > 500 and found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "name", ["RoBERTa", "DeBERTa-v2", "ModernBERT, mean-pooled", "ALBERT", "MPNet", "BART", "GPT-2", "Llama"]
)
def test_architectures_with_ways_of_their_own(architecture, name):
    folder, specs = architecture(name), ["cat", "gates:passes=2", "leave-one-out", "integrated-gradients:samples=2"]
    assert_same_scores(*on_both(lambda device: scores(load(folder, "general", device=device), TEXTS[::4], specs)))


def test_the_pilot_and_windows_in_half_precision(tiny_model, engine_name):
    def work(device):
        model = load(tiny_model, engine_name, "bf16", device, decodes=True, max_length=8, long="windows")
        short, long = model.problem.encode(["a good film", TEXTS[1]])
        assert long.windows
        (result,) = explain(model, [long], parse_specs(["decoded-gradcam"], 4))
        return [*result.outputs, *(each.coherence for each in pilot.coherence(model, [short]))]

    found, expected = on_both(work)
    assert found == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(("module", "spec"), [(variants, "gradcam"), (maps, "attention-gradcam")])
def test_an_input_that_is_left_on_the_cpu_is_caught(tiny_model, engine_name, monkeypatch, module, spec):
    with stand_in_gpu():
        model = load(tiny_model, engine_name, device="cuda")
        monkeypatch.setattr(module, "to_device", lambda array, _: torch.from_numpy(array))
        with pytest.raises(DeviceError, match="met in"):
            scores(model, TEXTS, [spec])


def test_outputs_that_go_to_numpy_uncopied_are_caught(tiny_model):
    with stand_in_gpu():
        model = load(tiny_model, device="cuda")
        model.engine._rows = lambda outputs, _: list(outputs.detach().numpy())
        with pytest.raises(DeviceError, match="numpy"):
            scores(model, TEXTS, ["gradcam"])


def test_a_fault_on_the_way_back_is_caught():
    with stand_in_gpu():
        leaf = torch.ones(2, device=GPU).requires_grad_()
        leaf.register_hook(lambda gradient: gradient * torch.ones(2))
        with pytest.raises(DeviceError, match="met in"):
            torch.autograd.grad(leaf.sum(), leaf)
