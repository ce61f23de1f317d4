"""Each kind of variant gives the logits of the checkpoint's own forward pass on the input that it describes."""

import numpy as np
import pytest
import torch

from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.problems.base import Removal
from support.models import LONG_TEXT, TEXTS, marked, one_family
from support.plain import error

TEXT = TEXTS[1]
GONE = (1, 4, 5)


def replaced(ids, filler):
    return [filler if position in GONE else each for position, each in enumerate(ids)]


def with_embeddings(plain, ids, embeddings, **inputs):
    with plain.module.base_model.embeddings.register_forward_hook(lambda *_: embeddings[None]):
        return plain.forward(ids, **inputs)


@pytest.fixture
def cases(model, plain):
    """name -> (variant, expected logits)"""
    (example, long), ids = model.problem.encode([TEXT, LONG_TEXT]), plain.ids(TEXT)
    gone, count = marked(len(ids), *GONE), len(ids)
    # RoBERTa numbers its positions from 2, and by itself would skip the pad tokens when counting.
    positions = np.arange(count) + (2 if plain.module.config.model_type == "roberta" else 0)
    gates = np.float32([1, *np.random.default_rng(0).random(count - 2), 1])
    embeddings = torch.randn(count, plain.module.config.hidden_size, generator=torch.Generator().manual_seed(0))
    return {
        "whole": (Variant(example), plain.logits(TEXT)),
        "long": (Variant(long), plain.logits(LONG_TEXT)),
        "hide": (Variant(example, gone, Removal.HIDE), plain.logits_hiding(TEXT, GONE)),
        "hide all": (Variant(example, example.content), plain.logits_hiding(TEXT, range(1, count - 1))),
        "delete": (Variant(example, gone, Removal.DELETE), plain.forward(np.delete(ids, GONE))),
        "pad": (
            Variant(example, gone, Removal.PAD),
            plain.forward(replaced(ids, plain.tokenizer.pad_token_id), position_ids=positions),
        ),
        "mask": (Variant(example, gone, Removal.MASK), plain.forward(replaced(ids, plain.tokenizer.mask_token_id))),
        "gates": (Variant(example, gates=gates), plain.gated_logits(TEXT, torch.from_numpy(gates)).detach()),
        "open gates": (Variant(example, gates=np.ones(count, np.float32)), plain.logits(TEXT)),
        "closed gates": (Variant(example, gates=np.float32(~gone)), plain.logits_hiding(TEXT, GONE)),
        "embeddings": (Variant(example, embeddings=embeddings), with_embeddings(plain, ids, embeddings)),
        "embeddings, some hidden": (
            Variant(example, gone, embeddings=embeddings),
            with_embeddings(plain, ids, embeddings, attention_mask=np.int64(~gone)),
        ),
    }


def test_each_variant_alone(model, cases):
    for name, (variant, expected) in cases.items():
        assert error(model.engine.outputs([variant])[0], expected) < 1e-4, name


def test_all_kinds_of_variant_in_one_batch(model, cases, monkeypatch):
    monkeypatch.setattr(model.engine, "token_budget", 10**6)
    for name, logits in zip(cases, model.engine.outputs([variant for variant, _ in cases.values()]), strict=True):
        assert error(logits, cases[name][1]) < 1e-4, name


@one_family
def test_tracing_a_variant_gives_the_same_logits(model, cases):
    variants, expected = zip(*cases.values(), strict=True)
    traces = list(model.engine.trace(variants, None, Needs(hidden=frozenset({0}))))
    assert sorted(index for trace in traces for index in trace.indices) == list(range(len(cases)))
    for trace in traces:
        for index, logits, target in zip(trace.indices, trace.outputs, trace.targets, strict=True):
            assert error(logits, expected[index]) < 1e-4, list(cases)[index]
            assert target.index == (int(expected[index].argmax()),)


@one_family
def test_equal_variants_are_scored_once(model, monkeypatch):
    (example,) = model.problem.encode([TEXT])
    forward, rows = model.engine._forward, []
    monkeypatch.setattr(model.engine, "_forward", lambda grid, tape: rows.extend(grid.lengths) or forward(grid, tape))
    removals = [None, marked(len(example)), marked(len(example), 2), marked(len(example), 2), marked(len(example), 3)]
    assert len(model.engine.outputs([Variant(example, removed) for removed in removals])) == 5
    assert len(rows) == 3
