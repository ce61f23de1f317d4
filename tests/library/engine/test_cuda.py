"""A GPU gives the CPU's fp32 results. These tests need no network, and neither Ray, Prefect nor DuckDB."""

import numpy as np
import pytest
import torch

from saliency_ops import Explainer
from saliency_ops.engine import tuned, unpadded
from saliency_ops.engine.hardware import fp32_products, has_bf16
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import Entry, play
from saliency_ops.problems.base import Removal
from support import architectures, tiny
from support.models import LONG_TEXT, TEXTS, cosine, every_spec, load, marked, scores
from support.plain import error

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

DEVICE = "cuda"
SPECS = [
    "gradcam:layer=0",
    "gradcam:layer=2",
    "decoded-gradcam:layer=2",
    "decoded-gradcam:form=algorithm,layer=3,top=3",
    "decoded-simple:layer=2",
    "gates:passes=1",
    "gates",
    "random",
]


@pytest.fixture
def on_gpu(load_once, folder, engine_name):
    return lambda precision: load_once(folder, engine_name, precision, DEVICE, decodes=True)


def test_explainers_in_fp32(model, on_gpu):
    texts, specs = [*TEXTS, LONG_TEXT], [*SPECS, "decoded-gradcam:layer=all"]
    for ours, theirs in zip(scores(on_gpu("fp32"), texts, specs), scores(model, texts, specs), strict=True):
        for spec in theirs:
            assert error(ours[spec], theirs[spec]) < 1e-3, spec


@pytest.mark.parametrize("precision", ["tf32", "bf16", "fp16"])
def test_explainers_in_lower_precision(model, on_gpu, precision):
    texts = [*tiny.reviews()[:16], LONG_TEXT]
    ours, theirs = (scores(each, texts, SPECS, target="positive") for each in (on_gpu(precision), model))
    for spec in SPECS:
        assert cosine([each[spec] for each in ours], [each[spec] for each in theirs]) > 0.95, spec


def test_every_explainer_in_fp32(model, on_gpu):
    texts, specs = [*TEXTS, " ".join(tiny.reviews()[:4])], every_spec(model)
    for ours, theirs in zip(scores(on_gpu("fp32"), texts, specs), scores(model, texts, specs), strict=True):
        for spec in theirs:
            assert error(ours[spec], theirs[spec]) < 1e-3, spec


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_every_explainer_in_half_precision(model, on_gpu, precision):
    texts, specs = tiny.reviews()[:16], every_spec(model)
    ours, theirs = (scores(each, texts, specs, target="positive") for each in (on_gpu(precision), model))
    for spec in theirs[0]:
        assert cosine([each[spec] for each in ours], [each[spec] for each in theirs]) > 0.95, spec


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_unpadded_attention_is_taken_and_agrees_with_padded(tmp_path, monkeypatch, precision):
    if not has_bf16(torch.device(DEVICE)) or torch.version.hip:
        pytest.skip("FlashAttention needs an Ampere card or later")
    folder = tiny.build(tmp_path, num_attention_heads=3)  # the usual tiny heads are too narrow for it
    texts, specs = [*tiny.reviews()[:16], LONG_TEXT], ["gradcam:layer=0", "attnlrp", "libra", "leave-one-out"]
    calls, attend = [], unpadded.Unpadded.__call__
    monkeypatch.setattr(unpadded.Unpadded, "__call__", lambda self, *qkv: calls.append(self) or attend(self, *qkv))
    ours = scores(load(folder, "tuned", precision, DEVICE), texts, specs, target="positive")
    assert max(call.longest for call in calls) > 200
    monkeypatch.setattr(tuned, "can_unpad", lambda *_: False)
    for other in load(folder, "tuned", precision, DEVICE), load(folder, "general"):
        theirs = scores(other, texts, specs if other.engine.has_rules else specs[::3], target="positive")
        for spec in theirs[0]:
            assert cosine([each[spec] for each in ours], [each[spec] for each in theirs]) > 0.95, spec


def test_variants(model, on_gpu):
    (example,) = model.problem.encode([TEXTS[1]])
    variants = [Variant(example, marked(len(example), 2, 3), removal) for removal in Removal]
    variants.append(Variant(example, gates=np.linspace(1, 0.1, len(example), dtype=np.float32)))
    variants.append(Variant(example, embeddings=torch.randn(len(example), tiny.FEATURES)))
    assert error(on_gpu("fp32").engine.outputs(variants), model.engine.outputs(variants)) < 1e-3


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("bf16", 0.1)])
def test_games(model, on_gpu, precision, tolerance):
    examples = model.problem.encode(TEXTS)
    logits = model.engine.outputs([Variant(example) for example in examples])
    entries = [
        Entry(example, outputs, model.problem.head.predict(example, outputs), result["gates"])
        for example, outputs, result in zip(examples, logits, scores(model, TEXTS, ["gates"]), strict=True)
    ]
    for ours, theirs in zip(play(on_gpu(precision), entries), play(model, entries), strict=True):
        assert [step.hidden_count for step in ours] == [step.hidden_count for step in theirs]
        assert [step.probability for step in ours] == pytest.approx([s.probability for s in theirs], abs=tolerance)


def test_the_fp32_retry_runs_on_the_gpu_too(model, on_gpu):
    exact = on_gpu("bf16").in_fp32
    assert exact.engine.device.type == DEVICE
    (ours,), (theirs,) = (scores(each, [TEXTS[1]], SPECS) for each in (exact, model))
    assert all(error(ours[spec], theirs[spec]) < 1e-3 for spec in SPECS)


def test_fp32_stays_exact_where_the_caller_has_turned_tf32_on(model, on_gpu):
    with fp32_products(in_tf32=True):
        (ours,), (theirs,) = (scores(each, [LONG_TEXT], ["gradcam:layer=0"]) for each in (on_gpu("fp32"), model))
    assert error(ours["gradcam:layer=0"], theirs["gradcam:layer=0"]) < 1e-4


def test_the_gpu_is_taken_unasked(tiny_model):
    explainer = Explainer(tiny_model, ["gates"], "fp32")
    assert explainer._model.engine.device.type == DEVICE
    (expected,) = scores(load(tiny_model), [TEXTS[1]], ["gates"])
    assert error(explainer.explain([TEXTS[1]])[0].scores["gates"], expected["gates"]) < 1e-3


@pytest.mark.parametrize("name", architectures.NAMES)
def test_every_architecture(tmp_path, name):
    folder, _, _ = architectures.build(tmp_path, name)
    rows = architectures.rows_for(name)
    specs = ["cat", "gates:passes=1", "leave-one-out", "integrated-gradients:samples=3"]
    expected = scores(load(folder), rows, specs)
    for ours, theirs in zip(scores(load(folder, device=DEVICE), rows, specs), expected, strict=True):
        assert all(error(ours[spec], theirs[spec]) < 2e-3 for spec in specs)
    halves = scores(load(folder, precision="bf16", device=DEVICE), rows, specs)
    assert all(np.isfinite(values).all() for each in halves for values in each.values())
