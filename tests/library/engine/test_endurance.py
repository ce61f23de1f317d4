"""An actor keeps one model for a whole corpus, so a batch must leave nothing behind, even one that fails."""

import gc
from collections import Counter
from contextlib import suppress
from itertools import cycle

import pytest
import torch

from saliency_ops.engine import attention
from saliency_ops.engine.trace import Tape
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import parse_specs
from support import tiny
from support.models import load, scores
from support.plain import Plain, error

BATCHES = 500
SPECS = ("gradcam", "gates:passes=1", "attcat", "leave-one-out", "gradsam")


def census():
    return Counter(type(each) for each in gc.get_objects())


def hook_count(module):
    return sum(len(hooks) for part in module.modules() for name, hooks in vars(part).items() if name.endswith("_hooks"))


def fail(*_):
    raise ZeroDivisionError


@pytest.fixture(scope="module")
def one_block(tmp_path_factory):
    tokenizer = tiny.wordpiece_tokenizer()
    module = tiny.classifier("bert", tokenizer, num_hidden_layers=1)
    return tiny.save(module, tokenizer, tmp_path_factory.mktemp("one-block"))


def test_hundreds_of_batches_of_which_some_raise_leave_no_tensor_object_or_hook(one_block, engine_name, monkeypatch):
    model = load(one_block, engine_name)
    specs, texts = cycle(parse_specs(SPECS, 1)), cycle(review[:16] for review in tiny.reviews())
    forward, hidden, seen = model.engine._forward, Tape.hidden, Counter()

    def troubled_forward(grid, tape):
        seen["batches"] += 1
        outputs = forward(grid, tape)
        if seen["batches"] % 7 == 0 and outputs.requires_grad:
            seen["failed on the way back"] += 1
            outputs.register_hook(fail)
        return outputs

    def troubled_hidden(tape, layer, states):
        """Inside the forward pass, when the hooks are on and a graph is half built."""
        if layer == 1 and seen["batches"] % 11 == 0:
            seen["failed on the way up"] += 1
            fail()
        if layer == 1 and seen["batches"] % 13 == 0:
            seen["ran out of memory"] += 1
            raise torch.OutOfMemoryError
        return hidden(tape, layer, states)

    def work(batch_count):
        while seen["batches"] < batch_count:
            model.engine.token_budget = 2048
            with suppress(ZeroDivisionError, torch.OutOfMemoryError):
                explain(model, model.problem.encode([next(texts), next(texts)]), [next(specs)])

    with monkeypatch.context() as patch:
        patch.setattr(model.engine, "_forward", troubled_forward)
        patch.setattr(Tape, "hidden", troubled_hidden)
        work(100)  # fills the caches
        gc.collect()
        gc.disable()  # tensors that wait for the collector would pile up, since their size never sets it off
        try:
            before = census()
            work(100 + BATCHES)
            uncollected = census() - before
        finally:
            gc.enable()
        gc.collect()
        grown = census() - before
    assert len(seen) == 4 and min(seen.values()) > 10
    assert [kind for kind in uncollected if issubclass(kind, torch.Tensor | Tape)] == []
    assert grown.total() < BATCHES / 2, grown.most_common(5)  # not zero: other tests' threads may still be running
    assert hook_count(model.checkpoint.module) == 0 and attention.current_pass.get(None) is None
    (result,) = scores(model, ["a good film"], ["gradcam"])
    assert error(result["gradcam:layer=0"], Plain.load(one_block).gradcam("a good film", 0)) < 1e-3
