"""A trace holds what autograd finds in the checkpoint's own modules, and only what was asked for."""

from itertools import cycle

import pytest
import torch

from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.problems.base import Objective
from support.models import TEXTS, one_family
from support.plain import error
from support.plain_gates import gate_effects
from support.tiny import FAMILIES

SCALARS = {
    Objective.LOGIT: lambda logits: logits.max(),
    Objective.MARGIN: lambda logits: logits.max() - logits.mean(),
    Objective.ODDS: lambda logits: logits.softmax(0).max().logit(),
    Objective.LOSS: lambda logits: -logits.softmax(0).max().log(),
}


def traced(model, needs):
    (trace,) = model.engine.trace([Variant(example) for example in model.problem.encode(TEXTS)], None, needs)
    return trace


@pytest.mark.parametrize(
    ("family", "blocks"), [*((each, (1, 2, 3, 4)) for each in FAMILIES), ("bert", (2,)), ("bert", (4,))]
)
def test_attention_maps_and_their_gradients(model, plain, blocks):
    trace = traced(model, Needs(attention=frozenset(blocks)))
    assert set(trace.attention) == set(trace.attention_grads) == set(blocks)
    assert not trace.hidden and not trace.gate_effects
    for row, index in enumerate(trace.indices):
        output = plain.module(**plain.tokenizer(TEXTS[index], return_tensors="pt"), output_attentions=True)
        gradients = torch.autograd.grad(output.logits.max(), output.attentions)
        count = len(plain.ids(TEXTS[index]))
        for block in blocks:
            assert (
                error(trace.attention[block][row, :, :count, :count], output.attentions[block - 1][0].detach()) < 1e-4
            )
            assert error(trace.attention_grads[block][row, :, :count, :count], gradients[block - 1][0]) < 1e-4
            assert not trace.attention[block][row, :, :count, count:].any()


@pytest.mark.parametrize(("family", "objective"), list(zip(cycle(FAMILIES), SCALARS)))
def test_hidden_states_and_their_gradients(model, plain, objective):
    trace = traced(model, Needs(hidden=frozenset({1, 4}), objective=objective))
    assert set(trace.hidden) == {1, 4} and not trace.attention
    for row, index in enumerate(trace.indices):
        output = plain.module(**plain.tokenizer(TEXTS[index], return_tensors="pt"), output_hidden_states=True)
        gradients = torch.autograd.grad(SCALARS[objective](output.logits[0].double()), output.hidden_states)
        count = len(plain.ids(TEXTS[index]))
        for layer in (1, 4):
            assert error(trace.hidden[layer][row, :count], output.hidden_states[layer][0].detach()) < 1e-4
            assert error(trace.hidden_grads[layer][row, :count], gradients[layer][0]) < 1e-4


def test_the_gates_effects_beside_other_needs(model, plain):
    trace = traced(model, Needs(hidden=frozenset({2}), attention=frozenset({3}), gates=True, objective=Objective.ODDS))
    for row, index in enumerate(trace.indices):
        count, (target,) = len(plain.ids(TEXTS[index])), trace.targets[row].index
        expected, _ = gate_effects(plain, TEXTS[index], torch.ones(count), target)
        assert error([trace.gate_effects[block][row, :count].numpy() for block in (1, 2, 3, 4)], expected) < 1e-3
        assert set(trace.hidden_grads) == {2} and set(trace.attention_grads) == {3}


@one_family
def test_a_trace_that_needs_nothing_has_the_outputs(model, plain):
    trace = traced(model, Needs())
    for index, logits in zip(trace.indices, trace.outputs, strict=True):
        assert error(logits, plain.logits(TEXTS[index])) < 1e-4


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@one_family
def test_tracing_works_where_the_caller_has_turned_gradients_off(model, plain, mode):
    with mode():
        trace = traced(model, Needs(hidden=frozenset({0})))
        assert not torch.is_grad_enabled()
    expected = plain.saliency(TEXTS[trace.indices[0]], 0)[1]
    assert error(trace.saliency(0)[0], expected) < 1e-3
