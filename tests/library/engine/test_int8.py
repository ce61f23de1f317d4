"""int8 serves the passes that only go forward, and leaves gradients and classes as they are in fp32."""

import numpy as np
import pytest
import torch

from saliency_ops.engine import hardware
from saliency_ops.engine.int8 import Int8Linear
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.run import explain
from support import tiny
from support.models import TEXTS, load, scores
from support.plain import Plain, error

pytestmark = pytest.mark.skipif(not hardware.has_onednn(torch.device("cpu")), reason="int8 is for x86")


@pytest.fixture(scope="module")
def rough(tiny_model):
    return load(tiny_model, "tuned", "int8")


def test_the_largest_levels_do_not_saturate():
    rows = torch.full((3, 256), 255.0)
    rows[:, 0] = 0
    weight = torch.tensor([[63.0], [-63.0]]).expand(2, 256)
    assert Int8Linear(weight, torch.tensor([1.0, 2.0]), 8)(rows).tolist() == [[4_096_576, -4_096_573]] * 3


def test_each_row_is_rounded_on_its_own_scale():
    generator = torch.Generator().manual_seed(0)
    weight, rows = torch.randn(40, 64, generator=generator), torch.randn(6, 64, generator=generator)
    weight[0] = 0
    rows *= torch.tensor([1e-4, 1, 1e4, 0, 1, torch.nan])[:, None]
    rows[4] = 5
    found, expected = Int8Linear(weight, torch.zeros(40), 8)(rows), rows @ weight.T
    assert all(error(found[row].numpy(), expected[row].numpy()) < 0.03 for row in (0, 1, 2, 4))
    assert not found[3].any() and found[5].isnan().all()


def test_an_outlier_does_not_drown_the_other_features():
    generator = torch.Generator().manual_seed(0)
    weight, rows = torch.randn(40, 384, generator=generator), torch.randn(6, 384, generator=generator)
    rows[:, 7], weight[:, 7] = 300, 0.3
    expected = rows @ weight.T
    plain, rotated = (
        (Int8Linear(weight, torch.zeros(40), 8, has_outliers)(rows) - expected).std(0).mean()
        for has_outliers in (False, True)
    )
    assert rotated < plain / 3


def test_forward_passes_are_rounded_and_close(rough, tiny_model):
    plain, variants = Plain.load(tiny_model), list(map(Variant, rough.problem.encode(TEXTS)))
    expected = np.array([plain.logits(text) for text in TEXTS])
    assert 1e-4 < error(rough.engine.outputs(variants), expected) < 0.1
    (trace,) = rough.engine.trace(variants, None, Needs(hidden=frozenset({2}), backward=False))
    assert 1e-4 < error(trace.outputs, expected[trace.indices]) < 0.1
    assert error(rough.fp32_engine.outputs(variants), expected) < 1e-5 and rough.engine.in_int8


def test_passes_with_gradients_stay_in_fp32(rough, tiny_model):
    plain = Plain.load(tiny_model)
    for text, result in zip(TEXTS, scores(rough, TEXTS, ["gradcam:layer=0"]), strict=True):
        assert error(result["gradcam:layer=0"], plain.gradcam(text, 0)) < 1e-4


def test_near_ties_get_the_class_of_fp32(tiny_model, tmp_path):
    plain, texts = Plain.load(tiny_model), tiny.reviews()[:48]
    leads = np.array([np.diff(plain.logits(text))[0] for text in texts])
    with torch.no_grad():  # moves the tie to between what int8 and fp32 make of one document
        model = load(tiny_model, "tuned", "int8")
        errors = np.diff(model.engine.outputs(list(map(Variant, model.problem.encode(texts)))))[:, 0] - leads
        worst = np.abs(errors).argmax()
        plain.module.classifier.bias[0] += float(leads[worst] + errors[worst] / 2)
    model = load(tiny.save(plain.module, plain.tokenizer, tmp_path), "tuned", "int8")
    examples, right = model.problem.encode(texts), [plain.logits(text).argmax() for text in texts]
    assert model.engine.outputs(list(map(Variant, examples)))[worst].argmax() != right[worst]
    assert [each.outputs.argmax() for each in explain(model, examples, [])] == right


def test_where_there_is_no_int8_the_user_is_told(tiny_model):
    general = load(tiny_model, "general", "int8")
    assert general.notices == ["The general engine has no int8, and computes in fp32."] and not general.engine.in_int8
    assert hardware.slow_precision_notices("int8", torch.device("cpu")) == []
    assert "computes in fp32" in hardware.slow_precision_notices("int8", torch.device("cuda"))[0]
