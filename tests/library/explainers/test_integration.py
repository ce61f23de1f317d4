"""With samples=auto, the explainers that integrate take the samples that each document needs."""

import numpy as np
import pytest
import torch

from saliency_ops.explainers import integration
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import parse_specs
from support import tiny
from support.models import TEXTS, load, scores
from support.plain import Plain, error

NAMES = ("integrated-gradients", "gradient-shap", "integrated")


@pytest.fixture(scope="module")
def steep(tiny_model, tmp_path_factory):
    """The tiny model with a pooler that saturates, so that the logit moves in a few short steps along the path."""
    plain = Plain.load(tiny_model)
    with torch.no_grad():
        for weight in plain.module.bert.pooler.dense.parameters():
            weight.mul_(300)
    return tiny.save(plain.module, plain.tokenizer, tmp_path_factory.mktemp("steep"))


def explained(model, texts, text):
    (spec,) = parse_specs([text], tiny.BLOCKS)
    results = explain(model, model.problem.encode(texts), [spec])
    return [(each.target.index[0], each.scores[spec], each.diagnostics[spec]["completeness_error"]) for each in results]


def gain(plain, text):
    """The logits on the text, less those with every ordinary token padded out."""
    ids = plain.tokenizer(text, return_tensors="pt")["input_ids"].repeat(2, 1)
    ids[1, 1:-1] = plain.tokenizer.pad_token_id
    whole, empty = plain.module(input_ids=ids, attention_mask=torch.ones_like(ids)).logits.detach().numpy()
    return whole - empty


def count_samples(model):
    counts, trace = [], model.engine.trace
    model.engine.trace = lambda variants, *rest: counts.append(len(variants)) or trace(variants, *rest)
    return counts


@pytest.mark.parametrize(
    ("engine", "name", "few"), [("tuned", "integrated-gradients", 25), ("general", "gradient-shap", 5)]
)
def test_scores_sum_to_the_gain_within_five_percent(steep, engine, name, few):
    model, plain = load(steep, engine), Plain.load(steep)

    def gaps(spec):
        found = []
        for text, (target, values, _) in zip(TEXTS, explained(model, TEXTS, spec), strict=True):
            found.append(abs(values.sum() / gain(plain, text)[target] - 1))
        return found

    assert max(gaps(name)) <= 0.05 < max(gaps(f"{name}:samples={few}"))


def test_integrated_comes_near_a_very_fine_left_sum(steep):
    model, specs = load(steep), ["integrated", "integrated:samples=10", "integrated:samples=2000"]
    ((auto, few, fine),) = (each.values() for each in scores(model, [TEXTS[4]], specs))
    assert error(auto, fine) < 0.1 < error(few, fine)


@pytest.mark.parametrize("name", NAMES)
def test_a_document_gets_the_same_samples_alone_and_in_a_batch(steep, name):
    model, texts = load(steep), [*TEXTS[::4], f"{TEXTS[0]} "]
    counts = count_samples(model)
    together, total = explained(model, texts, name), sum(counts)
    for text, (_, values, _) in zip(texts, together, strict=True):
        assert error(values, explained(model, [text], name)[0][1]) < 1e-2
    assert sum(counts) == 2 * total


@pytest.mark.parametrize("name", NAMES)
def test_a_given_count_is_obeyed(steep, name):
    model = load(steep)
    counts = count_samples(model)
    explained(model, TEXTS[:2], f"{name}:samples=7")
    assert sum(counts) == 14


def test_a_document_that_never_converges_stops_at_600_samples(steep, monkeypatch):
    monkeypatch.setattr(integration, "_needs_more", lambda _: True)
    model = load(steep)
    counts = count_samples(model)
    ((_, values, _),) = explained(model, ["fine"], "integrated-gradients")
    assert sum(counts) == 600 and np.isfinite(values).all()


def test_auto_is_the_default():
    assert [str(each) for each in parse_specs(["integrated:samples=auto", "integrated:samples=10"], 4)] == [
        "integrated",
        "integrated:samples=10",
    ]
