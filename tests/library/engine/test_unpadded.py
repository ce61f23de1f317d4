"""Unpadded attention, with a plain loop over the texts in place of the GPU's kernel."""

import inspect
from itertools import pairwise

import pytest
import torch
from torch.nn.attention import varlen

from saliency_ops.engine import unpadded
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.problems.base import Removal
from support import architectures, tiny
from support.models import TEXTS, load, marked, scores
from support.plain import Plain, error

CPU = torch.device("cpu")
SIGNATURE = inspect.signature(varlen.varlen_attn)


def plain_kernel(query, key, value, cu_seq_q, cu_seq_k, max_q, max_k):
    """It refuses what FlashAttention refuses or gets wrong."""
    assert cu_seq_q.dtype == torch.int32 and torch.equal(cu_seq_q, cu_seq_k)
    assert cu_seq_q[0] == 0 and cu_seq_q[-1] == len(query) and cu_seq_q.diff().min() > 0
    assert cu_seq_q.diff().max() <= min(max_q, max_k)
    assert all(each.dim() == 3 and each.stride(-1) == 1 and each.shape[-1] % 8 == 0 for each in (query, key, value))
    mixed = []
    for start, end in pairwise(cu_seq_q.tolist()):
        weights = torch.einsum("qhw,khw->hqk", query[start:end], key[start:end]) / query.shape[-1] ** 0.5
        mixed.append(torch.einsum("hqk,khw->qhw", weights.softmax(-1), value[start:end]))
    return torch.cat(mixed)


@pytest.fixture
def calls(monkeypatch):
    """The number of texts in each call of the kernel."""
    counts = []

    def kernel(*args, **kwargs):
        arguments = SIGNATURE.bind(*args, **kwargs).arguments  # by the installed torch's own names
        counts.append(len(arguments["cu_seq_q"]) - 1)
        return plain_kernel(**arguments)

    monkeypatch.setattr(varlen, "varlen_attn", kernel)
    monkeypatch.setattr(unpadded, "_has_flash", lambda *_: True)
    return counts


@pytest.fixture(scope="module")
def wide_heads(tmp_path_factory):
    return tiny.build(tmp_path_factory.mktemp("wide-heads"), num_attention_heads=3)


def test_outputs_and_gradients_are_plain_autograds(wide_heads, calls):
    model, plain = load(wide_heads, "tuned"), Plain.load(wide_heads)
    for text, result in zip(TEXTS, scores(model, TEXTS, ["gradcam:layer=0"]), strict=True):
        assert error(result["gradcam:layer=0"], plain.gradcam(text, 0)) < 1e-3
    assert calls.count(len(TEXTS)) == tiny.BLOCKS - 1  # the last block computes only its first row


@pytest.mark.parametrize(
    "spec", ["attnlrp", "libra:biases=true", "leave-one-out", "rollout", "attcat:specials=masked", "gates:passes=2"]
)
def test_rules_maps_masks_and_gates_give_the_scores_of_padded_attention(wide_heads, request, spec):
    expected = scores(load(wide_heads, "tuned"), TEXTS, [spec])
    request.getfixturevalue("calls")
    for ours, theirs in zip(scores(load(wide_heads, "tuned"), TEXTS, [spec]), expected, strict=True):
        assert error(*ours.values(), *theirs.values()) < 1e-3


def test_nothing_attends_to_a_hidden_token_that_keeps_its_column(wide_heads, calls):
    model, plain = load(wide_heads, "tuned"), Plain.load(wide_heads)
    examples = model.problem.encode(TEXTS[1:3])
    hidden = [marked(len(each), 2, 3) for each in examples]
    calls.clear()
    (trace,) = model.engine.trace(
        [Variant(*each, Removal.HIDE) for each in zip(examples, hidden, strict=True)], None, Needs()
    )
    expected = [plain.logits_hiding(TEXTS[1 + index], {2, 3}) for index in trace.indices]
    assert 2 in calls and error(trace.outputs, expected) < 1e-4


@pytest.mark.parametrize(
    ("name", "window", "unpadded_blocks"), [("ModernBERT", 128, 4), ("ModernBERT", 8, 2), ("DeBERTa-v3", 0, 0)]
)
def test_only_blocks_with_no_window_and_no_terms_of_their_own_go_unpadded(
    tmp_path, calls, name, window, unpadded_blocks
):
    folder, module, tokenizer = architectures.build(tmp_path, name, num_attention_heads=3, local_attention=window)
    model, plain = load(folder, "tuned"), Plain(module, tokenizer)
    variants = list(map(Variant, model.problem.encode(TEXTS)))
    (trace,) = model.engine.trace(variants, None, Needs(hidden=frozenset({1, tiny.BLOCKS})))
    assert calls.count(len(TEXTS)) == unpadded_blocks
    for row, index in enumerate(trace.indices):
        expected = plain.saliency(TEXTS[index], 1)[1]
        assert error(trace.saliency(1)[row, : len(expected)], expected) < 1e-3


def broken(*_):
    raise RuntimeError("FlashAttention only supports Ampere GPUs or newer.")


def across_texts(query, key, value, *_):
    bounds = torch.tensor([0, len(query)], dtype=torch.int32)
    return plain_kernel(query, key, value, bounds, bounds, len(query), len(query))


def wrong_way_back(query, key, value, *rest):
    return plain_kernel(query.detach(), key.detach(), value, *rest)


@pytest.mark.parametrize("kernel", [broken, across_texts, wrong_way_back])
def test_a_kernel_that_fails_its_trial_is_not_used(calls, monkeypatch, kernel):
    assert unpadded.can_unpad(CPU, torch.bfloat16, 12, 64)
    monkeypatch.setattr(varlen, "varlen_attn", kernel)
    assert not unpadded.can_unpad(CPU, torch.bfloat16, 12, 64)


@pytest.mark.parametrize("width", [12, 256])
def test_heads_of_other_widths_stay_padded(calls, width):
    assert not unpadded.can_unpad(CPU, torch.bfloat16, 2, width) and not calls


@pytest.mark.parametrize(("device", "dtype"), [("cpu", torch.bfloat16), ("cuda", torch.float32)])
def test_only_a_gpu_in_half_precision_has_the_kernel(device, dtype):
    assert not unpadded.can_unpad(torch.device(device), dtype, 12, 64)
