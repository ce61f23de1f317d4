"""What keeps a GPU busy, as far as a CPU can show it."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode
from transformers import AutoConfig

from saliency_ops.engine.budget import token_budget
from saliency_ops.engine.hardware import slow_precision_notices
from support import architectures, tiny
from support.models import TEXTS, load, scores

BERT_BASE = SimpleNamespace(num_hidden_layers=12, hidden_size=768, num_attention_heads=12)


class Waits(TorchFunctionMode):
    """Counts the calls for which a GPU would have to finish its queue."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = getattr(function, "__name__", "")
        is_masking = name == "__getitem__" and getattr(args[1], "dtype", None) == torch.bool
        if is_masking or name in ("cpu", "item", "nonzero", "__bool__", "__float__", "__int__"):
            self.count += 1
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    "spec",
    [
        *("gradcam", "decoded-gradcam", "attcat", "gradsam", "generic-attention", "gates:passes=1"),
        *("integrated-gradients:samples=2", "smooth:samples=2", "occlusion", "libra", "transformer-attribution"),
    ],
)
def test_more_documents_in_a_batch_bring_no_more_waits(tiny_model, load_once, monkeypatch, spec):
    model, counts = load_once(tiny_model, decodes=True), []
    monkeypatch.setattr(model.engine, "token_budget", 10**6)
    monkeypatch.setattr(model.engine, "forward_budget", 10**6)
    scores(model, ["fine"], [spec])  # whatever is made at first use
    for size in (3, 12):
        with Waits() as waits:
            scores(model, tiny.reviews()[:size], [spec])
        counts.append(waits.count)
    assert 0 < counts[0] == counts[1]


@pytest.fixture
def budget(monkeypatch):
    """On a card of 80 GiB, of which the weights take one."""

    def find(free, cached=0, max_length=512, config=BERT_BASE):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free * 2**30, 80 * 2**30))
        monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: (1 + cached) * 2**30)
        monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _: 2**30)
        return token_budget(config, max_length, torch.device("cuda"))

    return find


def test_a_gpus_token_budget_follows_its_free_memory(budget):
    assert budget(0) == 1
    assert 4096 < budget(16) < 8192
    assert budget(64) == pytest.approx(4 * budget(16), abs=4)
    assert budget(8, cached=8) == budget(16) < budget(16, max_length=64)


def test_workers_that_share_a_gpu_keep_to_their_share(budget, monkeypatch):
    alone = budget(19)
    monkeypatch.setenv("SALIENCY_GPU_SHARE", "0.25")
    assert budget(79) == alone


@pytest.mark.parametrize("name", architectures.NAMES)
def test_every_architecture_gets_a_budget_and_a_tiny_one_the_largest(budget, architecture, name):
    assert budget(79, config=AutoConfig.from_pretrained(architecture(name))) == 65_536


@pytest.mark.parametrize(("precision", "callers", "ours"), [("tf32", "ieee", "tf32"), ("fp32", "tf32", "ieee")])
def test_tf32_is_on_only_when_asked_for_and_the_callers_setting_stays(tiny_model, request, precision, callers, ours):
    model, setting, seen = load(tiny_model, precision=precision), torch.backends.cuda.matmul, set()
    request.addfinalizer(partial(setattr, setting, "fp32_precision", setting.fp32_precision))
    setting.fp32_precision = callers
    forward = model.engine._forward
    model.engine._forward = lambda *arguments: seen.add(setting.fp32_precision) or forward(*arguments)
    scores(model, TEXTS, ["gradcam", "gates:passes=1"])
    assert (seen, setting.fp32_precision) == ({ours}, callers)


def test_tf32_without_a_gpu_gets_a_notice():
    assert slow_precision_notices("tf32", torch.device("cpu")) == ["This machine has no tf32, and computes in fp32."]
