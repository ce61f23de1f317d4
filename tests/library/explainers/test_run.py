import numpy as np
import pytest

from saliency_ops.engine.trace import Tape
from saliency_ops.explainers import run
from support import tiny
from support.models import LONG_TEXT, TEXTS, load, scores
from support.plain import Plain, error


@pytest.mark.parametrize(
    ("specs", "passes"),
    [
        (["gradcam:layer=all", "decoded-gradcam:layer=all", "random"], 1),
        (["gradcam", "decoded-simple"], 2),  # the logit, and the loss
        (["gradcam", "cat", "attcat", "gradsam", "rollout", "raw-attention", "att-grads", "generic-attention"], 1),
        (["grads", "attention-gradcam", "grad-x-activation", "gradsam:variant=att", "attcat:states=output"], 1),
        (["simple", "gradient", "decoded-simple"], 1),
        (["libra", "libra:layers=input,biases=true", "attnlrp", "attcat"], 3),  # three sets of rules
        (["attcat:specials=masked", "attcat"], 2),
        (["gates:passes=3"], 3 + 4),  # the whole texts, the empty ones, and those without one token or two
        (["decoded-gradcam", "gates:passes=3"], 3 + 4),
    ],
)
def test_explainers_share_their_passes_and_the_prediction(tiny_model, load_once, monkeypatch, specs, passes):
    model = load_once(tiny_model, decodes=True)
    forward, calls = model.engine._forward, []
    monkeypatch.setattr(model.engine, "_forward", lambda grid, tape: calls.append(type(tape)) or forward(grid, tape))
    scores(model, TEXTS, specs)
    assert calls.count(Tape) == passes  # not counting those that end at the embeddings


def test_more_documents_than_one_call_takes_keep_their_order(tiny_model, monkeypatch):
    monkeypatch.setattr(run, "_DOCUMENTS_PER_CALL", 2)
    plain = Plain.load(tiny_model)
    for text, result in zip(TEXTS, scores(load(tiny_model), TEXTS, ["gates"]), strict=True):
        assert error(result["gates"], plain.gates(text)) < 1e-3


def test_random_follows_the_document_and_the_seed_but_not_the_batch(tiny_model):
    model = load(tiny_model)
    (alone,), (reseeded,) = (scores(model, ["a good film"], ["random"], seed=seed) for seed in (0, 1))
    _, other, beside = scores(load(tiny_model, "general"), [LONG_TEXT, "a bad film", "a good film"], ["random"])
    assert np.array_equal(alone["random"], beside["random"])
    assert not np.allclose(alone["random"], other["random"])
    assert not np.allclose(alone["random"], reseeded["random"])


def test_random_favours_no_position(tiny_model):
    results = scores(load(tiny_model, max_length=6), tiny.reviews(), ["random"])
    firsts = np.bincount([result["random"][1:5].argmax() for result in results], minlength=4)
    assert all(25 < count < 75 for count in firsts)  # 50 each, with a standard deviation of 6
