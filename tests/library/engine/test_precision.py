import platform
from functools import cache

import numpy as np
import pytest
import torch

from saliency_ops import Explainer
from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.engine import hardware, layers
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import Entry, play
from saliency_ops.explainers.run import run_explainers
from saliency_ops.explainers.specs import parse_specs
from support import tiny
from support.models import TEXTS, cosine, every_spec, load, marked, one_family, scores
from support.plain import Plain, error, softmax

CPU = torch.device("cpu")


CASES = {
    "gradcam:layer=0": {"layer": 0},
    "decoded-gradcam:layer=2": {"layer": 2},
    "decoded-simple:layer=2": {"layer": 2},
    "gates:passes=1": {"passes": 1},
}


@cache
def exact_scores(plain, spec):
    return [plain.scores(text, spec.partition(":")[0], **CASES[spec], target=2) for text in tiny.reviews()[:8]]


@one_family
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_is_close_to_plain_autograd_in_fp32(folder, plain, engine_name, precision):
    model, texts = load(folder, engine_name, precision, decodes=True), tiny.reviews()[:8]
    logits = model.engine.outputs([Variant(example) for example in model.problem.encode(texts)])
    assert 1e-5 < error(logits, [plain.logits(text) for text in texts]) < 0.1
    results = scores(model, texts, CASES, target="positive")
    for spec in CASES:
        assert cosine([result[spec] for result in results], exact_scores(plain, spec)) > 0.97, spec
        assert all(result[spec].dtype == np.float32 for result in results)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="oneDNN is used on x86 alone")
def test_onednns_kernels_give_the_same_scores(folder, plain, load_once, monkeypatch):
    specs = ["decoded-gradcam:layer=1", "libra:biases=true", "gates:passes=1", "leave-one-out"]
    (expected,) = scores(load_once(folder, "tuned", decodes=True), [TEXTS[1]], specs)
    monkeypatch.setattr(layers, "prefers_onednn", lambda *_: True)
    (result,) = scores(load(folder, "tuned", decodes=True), [TEXTS[1]], specs)
    assert error(result[specs[0]], plain.decoded_gradcam(TEXTS[1], 1)) < 1e-3
    assert all(error(result[spec], expected[spec]) < 1e-3 for spec in specs)


@one_family
@pytest.mark.skipif(not hardware.prefers_onednn(CPU, torch.bfloat16), reason="needs a CPU with bf16")
def test_onednns_kernels_in_bf16_are_close_to_plain_autograd(folder, plain, monkeypatch):
    monkeypatch.setattr(layers, "prefers_onednn", hardware.prefers_onednn)
    results = scores(load(folder, "tuned", "bf16", decodes=True), tiny.reviews()[:8], CASES, target="positive")
    for spec in CASES:
        assert cosine([result[spec] for result in results], exact_scores(plain, spec)) > 0.97, spec


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has the choice")
@pytest.mark.parametrize(("name", "expected"), [("Intel Xeon 2.80GHz", False), ("AMD EPYC 9B14", True)])
def test_fp32_leaves_mkl_on_all_but_intel_processors(monkeypatch, name, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name})
    assert hardware.prefers_onednn(CPU, torch.float32) is expected


@pytest.mark.parametrize(("has_bf16", "expected"), [(True, "bf16"), (False, "fp32")])
def test_auto_takes_bf16_only_where_the_hardware_has_it(monkeypatch, has_bf16, expected):
    monkeypatch.setattr(hardware, "has_bf16", lambda _: has_bf16)
    assert hardware.resolve_precision("auto", CPU) == expected
    assert hardware.resolve_precision("fp16", CPU) == "fp16"


def test_an_unknown_precision_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"'int4'.*auto, fp32, tf32, bf16, fp16, int8"):
        hardware.resolve_precision("int4", CPU)


@pytest.fixture(scope="module")
def overflowing(tiny_model, tmp_path_factory):
    """The tiny model, with one unit whose value passes fp16's 65,504 on the word "awful"."""
    plain = Plain.load(tiny_model)
    block, seen = plain.module.bert.encoder.layer[0], []
    with block.intermediate.register_forward_pre_hook(lambda _, args: seen.append(args[0][0])):
        plain.logits("an awful film")
    state = seen[0][2]
    with torch.no_grad():
        block.intermediate.dense.weight[0] = 9e4 * state / state.square().sum()
        block.output.dense.weight[:, 0] *= 1e-4  # so that the next layers stay in range
    return tiny.save(plain.module, plain.tokenizer, tmp_path_factory.mktemp("overflowing"), tiny_model.parent / "base")


def test_a_document_that_overflows_in_half_precision_is_explained_in_fp32(overflowing, tiny_model, engine_name):
    model = load(overflowing, engine_name, "fp16", decodes=True)
    plain, texts = Plain.load(overflowing, tiny_model.parent / "base"), ["a good film", "an awful film"]
    specs = ["decoded-gradcam:layer=2", "gates"]
    first_try = run_explainers(model.engine, model.decoder, model.problem.encode(texts), parse_specs(specs, 4))
    assert [result.is_finite() for result in first_try] == [True, False]
    calm, wild = scores(model, texts, specs)
    assert error(wild["decoded-gradcam:layer=2"], plain.decoded_gradcam(texts[1], 2)) < 1e-3
    assert error(wild["gates"], plain.gates(texts[1])) < 1e-3
    assert cosine([calm["gates"]], [plain.gates(texts[0])]) > 0.99
    assert model.precision == "fp16"


def test_a_step_of_a_game_that_overflows_is_played_in_fp32(overflowing, engine_name):
    model, plain, text = load(overflowing, engine_name, "fp16"), Plain.load(overflowing), "an awful film"
    (example,), ranking = model.problem.encode([text]), np.float32([0, 3, 1, 2, 0])
    assert not np.isfinite(model.engine.outputs([Variant(example, marked(5, 1))])).any()
    (steps,) = play(model, [Entry(example, plain.logits(text), model.problem.head.target("positive"), ranking)])
    expected = plain.games(text, ranking)
    for step in steps:
        assert step.probability == pytest.approx(softmax(expected[step.game, step.fraction][1])[1], abs=0.02)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_zero_activations_in_half_precision_give_no_nan(tiny_model, engine_name, precision, tmp_path):
    plain = Plain.load(tiny_model)
    with torch.no_grad():
        for weight in plain.module.bert.encoder.layer[2].output.LayerNorm.parameters():
            weight.zero_()  # so the hidden state 3 is zero, and so is every gradient below it
    folder = tiny.save(plain.module, plain.tokenizer, tmp_path, tiny_model.parent / "base")
    model = load(folder, engine_name, precision, decodes=True)
    (result,) = scores(model, ["a good film"], every_spec(model))
    assert [spec for spec, values in result.items() if not np.isfinite(values).all()] == []
    assert not result["gradcam:layer=0"].any()


@pytest.fixture
def damaged(tiny_model):
    plain = Plain.load(tiny_model)
    with torch.no_grad():
        plain.module.get_input_embeddings().weight[plain.tokenizer.convert_tokens_to_ids("awful")] = torch.nan
    return plain


def test_a_document_that_is_not_finite_even_in_fp32_is_an_error_not_a_nan(damaged):
    explainer = Explainer(damaged.module, ["gradcam"], "fp32", tokenizer=damaged.tokenizer)
    with pytest.raises(RunError, match="text 1 are not finite"):
        explainer.explain(["a good film", "an awful film"])


def test_a_document_that_is_not_finite_does_not_spoil_its_batch(damaged, tiny_model, engine_name, tmp_path):
    model = load(tiny.save(damaged.module, damaged.tokenizer, tmp_path), engine_name)
    results = scores(model, ["an awful film it is", "good"], ["gradcam", "gates"])
    assert error(results[1]["gradcam:layer=0"], damaged.gradcam("good", 0)) < 1e-3
    assert error(results[1]["gates"], damaged.gates("good")) < 1e-3
