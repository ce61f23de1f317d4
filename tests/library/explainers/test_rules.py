"""The explainers with backward rules of their own: Chefer's relevance, AttnLRP and LibraGrad."""

import numpy as np
import pytest

from saliency_ops import Explainer, InputError
from saliency_ops.engine.relevance import RelevanceEncoder
from support import tiny
from support.models import ON_THE_TUNED_ENGINE, TEXTS, cosine, load, one_family, scores
from support.plain import error
from support.plain_baselines import chained, first_zeroed, under_rules
from support.plain_relevance import Relevance


@pytest.fixture
def tuned(load_once, folder):
    return load_once(folder, "tuned", decodes=True)


def relevance_scores(plain, text, target):
    joint, separate = (Relevance(plain, text, target, joint) for joint in (True, False))
    blocks = np.maximum(joint.g * joint.r, 0).mean(1)

    def rolled(maps, normalise=True):
        factors = np.eye(maps.shape[-1]) + maps
        return chained(factors / factors.sum(-1, keepdims=True) if normalise else factors)

    found = {
        "transformer-attribution": rolled(blocks),
        "transformer-attribution:start=3": rolled(blocks[2:]),
        "transformer-attribution:normalize=false": rolled(blocks, normalise=False),
        "transformer-attribution:variant=no-gradient": rolled(np.maximum(joint.a * joint.r, 0).mean(1)),
        "transformer-attribution:variant=last-block": blocks[-1, 0],
        "transformer-attribution:variant=early-block": blocks[1, 0],
        "partial-lrp": np.maximum(separate.r[-1, :, 0], 0).mean(0),
        "partial-lrp:rules=joint": np.maximum(joint.r[-1, :, 0], 0).mean(0),
        "full-lrp": separate.inputs,
        "full-lrp:rules=joint": joint.inputs,
    }
    return {spec: first_zeroed(values) for spec, values in found.items()}


def altered_scores(plain, text, target):
    words, layers, biases = under_rules(plain, text, target, halves_attention=False)
    return {
        "attnlrp": under_rules(plain, text, target, halves_attention=True)[0],
        "attnlrp:attention=constant": words,
        "libra": layers.sum(0),
        "libra:layers=input": layers[0],
        "libra:biases=true": layers.sum(0) + biases,
        "libra:biases=true,layers=input": layers[0] + biases,
    }


@pytest.mark.parametrize(("formulas", "tolerance"), [(relevance_scores, 1e-5), (altered_scores, 1e-3)])
def test_the_formulas_together_in_a_padded_batch_and_each_alone(tuned, plain, formulas, tolerance):
    expected = [formulas(plain, text, 1) for text in TEXTS]
    for ours, theirs in zip(scores(tuned, TEXTS, expected[0], "neutral"), expected, strict=True):
        for spec, values in theirs.items():
            assert error(ours[spec], values) < tolerance, spec
    for spec, values in expected[1].items():
        assert values.any()
        assert error(scores(tuned, [TEXTS[1]], [spec], "neutral")[0][spec], values) < tolerance, spec


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@one_family
def test_half_precision_leaves_relevance_as_it_is_and_the_altered_gradients_close(folder, tuned, precision):
    texts = tiny.reviews()[:6]
    ours, exact = (scores(m, texts, ON_THE_TUNED_ENGINE, "positive") for m in (load(folder, "tuned", precision), tuned))
    for spec in ON_THE_TUNED_ENGINE:
        pair = [each[spec] for each in ours], [each[spec] for each in exact]
        if spec.startswith(("attnlrp", "libra")):
            assert cosine(*pair) > 0.97, spec
        else:
            assert error(*map(np.concatenate, pair)) < 1e-6, spec


@one_family
def test_one_relevance_pass_serves_each_set_of_rules(tuned, monkeypatch):
    record, calls = RelevanceEncoder.record, []
    monkeypatch.setattr(RelevanceEncoder, "record", lambda *args: calls.append(args[2].rules.value) or record(*args))
    scores(tuned, TEXTS, ["transformer-attribution", "partial-lrp", "full-lrp", "partial-lrp:rules=joint"])
    assert calls == ["joint", "plain"]


@one_family
def test_the_rules_leave_the_ordinary_gradient_alone(tuned, plain):
    scores(tuned, TEXTS, ON_THE_TUNED_ENGINE)
    assert error(scores(tuned, [TEXTS[1]], ["gradcam"])[0]["gradcam:layer=0"], plain.gradcam(TEXTS[1], 0)) < 1e-3


def test_the_general_engine_refuses_them_and_names_the_others(tiny_model):
    names = ["transformer-attribution", "partial-lrp", "full-lrp", "attnlrp", "libra"]
    with pytest.raises(InputError, match=rf"^{', '.join(names)} cannot run on .*need the tuned engine") as caught:
        Explainer(tiny_model, [*names, "attcat"], engine="general")
    usable = str(caught.value).rpartition("can run on it: ")[2].rstrip(".").split(", ")
    assert {"attcat", "generic-attention", "shapley"} <= set(usable) and not set(names) & set(usable)
