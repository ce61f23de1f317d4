from functools import partial

import pytest
import torch

from saliency_ops.engine.variants import Variant
from support import tiny
from support.models import LONG_TEXT, TEXTS, load, one_family, scores
from support.plain import Plain, error


def cpu_refusal():
    with pytest.raises(RuntimeError) as caught:
        torch.empty(2**60, dtype=torch.uint8)  # more than any address space, so nothing is taken
    return caught.value


def watch(engine, room=float("inf"), refusal=None):
    """Record the shape of each batch that runs, and refuse those of more than `room` cells."""
    forward, shapes = engine._forward, []

    def limited(grid, tape):
        if grid.visible.numel() > room:
            raise refusal or torch.OutOfMemoryError("out of memory")
        shapes.append(tuple(grid.visible.shape))
        return forward(grid, tape)

    engine._forward = limited
    return shapes


def hook_count(module):
    return sum(len(part._forward_hooks) + len(part._forward_pre_hooks) for part in module.modules())


def test_batches_keep_to_the_token_budget_longest_first(tiny_model, engine_name):
    model = load(tiny_model, engine_name)
    model.engine.token_budget = 100
    shapes = watch(model.engine)
    scores(model, [*tiny.reviews()[:20], LONG_TEXT], ["gradcam"])
    assert shapes[0][0] == 1 and shapes[0][1] > 100  # a text over the budget runs alone
    assert all(rows > 1 and rows * columns <= 100 for rows, columns in shapes[1:-1])
    assert sum(rows for rows, _ in shapes) == 21
    assert shapes == sorted(shapes, key=lambda shape: -shape[1])


GPU_REFUSALS = (
    "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    "CUDA error: out of memory",
    "CUDA driver error: out of memory",
    "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
)


@pytest.mark.parametrize(
    ("engine", "refusal"),
    [
        ("general", torch.OutOfMemoryError),
        ("tuned", cpu_refusal),
        *(("tuned", partial(RuntimeError, each)) for each in GPU_REFUSALS),
    ],
)
def test_a_batch_that_runs_out_of_memory_is_halved(tiny_model, plain_once, engine, refusal):
    model, plain = load(tiny_model, engine), plain_once(tiny_model)
    texts = ["good " * 8 + word for word in ("film", "plot", "bread", "hour", "town", "river", "news", "test")]
    shapes = watch(model.engine, room=30, refusal=refusal())
    results = scores(model, texts, ["gradcam"])
    assert shapes == [(2, 11)] * 4
    for text, result in zip(texts, results, strict=True):
        assert error(result["gradcam:layer=0"], plain.gradcam(text, 0)) < 1e-3


def test_integration_steps_on_one_long_text_among_short_ones_are_halved_until_they_fit(tiny_model, engine_name):
    model, specs = load(tiny_model, engine_name), ["integrated-gradients:samples=50"]
    texts = ["fine", " ".join(tiny.reviews()[:3]), "a good film"]
    expected = [scores(model, [text], specs)[0] for text in texts]
    shapes = watch(model.engine, room=400)
    for ours, alone in zip(scores(model, texts, specs), expected, strict=True):
        assert all(error(ours[spec], values) < 1e-3 for spec, values in alone.items())
    assert 200 <= model.engine.token_budget <= 400
    assert any(rows > 20 for rows, _ in shapes)  # the short texts are not padded to the long one


def test_a_text_that_does_not_fit_alone_raises_and_leaves_the_engine_usable(tiny_model, engine_name):
    model = load(tiny_model, engine_name)
    short, long = (Variant(example) for example in model.problem.encode(["fine", LONG_TEXT]))
    watch(model.engine, room=100)
    with pytest.raises(torch.OutOfMemoryError):
        model.engine.outputs([short, long])
    assert error(model.engine.outputs([short])[0], Plain.load(tiny_model).logits("fine")) < 1e-4


def test_another_failure_is_not_taken_for_a_lack_of_memory(tiny_model):
    model = load(tiny_model)
    watch(model.engine, room=30, refusal=RuntimeError("shapes differ"))
    with pytest.raises(RuntimeError, match="shapes differ"):
        scores(model, TEXTS, ["gradcam"])


def test_no_hooks_are_left_after_an_exception(tiny_model):
    model = load(tiny_model, "general")
    module = model.checkpoint.module
    scores(model, TEXTS, ["gradcam"])
    before = hook_count(module)

    def fail(*_):
        raise ZeroDivisionError

    for spec in ("gradcam:layer=all", "gates"):
        with module.bert.encoder.layer[2].register_forward_hook(fail), pytest.raises(ZeroDivisionError):
            scores(model, TEXTS, [spec])
    assert hook_count(module) == before == 0
    (result,) = scores(model, [TEXTS[1]], ["gradcam"])
    assert error(result["gradcam:layer=0"], Plain.load(tiny_model).gradcam(TEXTS[1], 0)) < 1e-3


@one_family
def test_no_weight_gets_a_gradient(model):
    scores(model, TEXTS, ["gradcam", "gates"])
    assert all(weight.grad is None for weight in model.checkpoint.module.parameters())


@one_family
def test_nothing_in_gives_nothing_out(model):
    assert model.engine.outputs([]) == []
    assert scores(model, [], ["decoded-gradcam", "gates", "random"]) == []
