"""One logit, several labels and regression, against the checkpoint's own forward pass and plain autograd."""

from math import log

import numpy as np
import pytest
import torch
from pytest import approx

from saliency_ops import Explainer, InputError
from saliency_ops.evaluation.games import Entry, play
from saliency_ops.problems.classes import Regression
from support import tiny
from support.models import TEXTS, load
from support.plain import Plain, error

TAGS = ("food", "film", "rude")


@pytest.fixture(scope="module")
def one_logit(tmp_path_factory):
    return tiny.build(tmp_path_factory.mktemp("one"), classes=("spam",))


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    return tiny.build(tmp_path_factory.mktemp("tags"), classes=TAGS, problem_type="multi_label_classification")


def saliency(plain, text, scalar):
    output = plain.module(**plain.tokenizer(text, return_tensors="pt"), output_hidden_states=True)
    (gradient,) = torch.autograd.grad(scalar(output.logits[0]), output.hidden_states[0])
    return (output.hidden_states[0] * gradient).sum(-1)[0].detach().numpy()


def sigmoid(logits):
    return torch.tensor(logits).sigmoid().numpy()


@pytest.mark.parametrize("threshold", [0.5, 0.8])
def test_one_logit_gets_a_sigmoid_and_its_other_class_is_its_negation(one_logit, threshold):
    plain, texts = Plain.load(one_logit), tiny.reviews()[:12]
    found = Explainer(one_logit, ["grad-x-activation"], "fp32", head="one-logit", threshold=threshold).explain(texts)
    assert {each.predicted for each in found} == {"spam", "not spam"}
    for text, each in zip(texts, found, strict=True):
        (chance,) = sigmoid(plain.logits(text))
        expected = ("spam", chance, 1) if chance >= threshold else ("not spam", 1 - chance, -1)
        assert (each.predicted, each.probability) == (expected[0], approx(expected[1], abs=1e-5))
        assert error(each.scores["grad-x-activation"], expected[2] * saliency(plain, text, torch.sum)) < 1e-3


def test_each_of_several_labels_is_decided_and_explained_on_its_own(tagger):
    plain, texts = Plain.load(tagger), tiny.reviews()[:20]
    explainer = Explainer(tagger, ["grad-x-activation", "gradient"], "fp32", threshold={"RUDE": np.float32(0.9)})
    found = explainer.explain(texts, "Film")
    assert {len(each.predicted_classes) for each in found} >= {0, 1, 2}
    for text, each in zip(texts, found, strict=True):
        is_on = sigmoid(plain.logits(text)) >= [0.5, 0.5, 0.9]
        assert each.predicted_classes == [tag for tag, on in zip(TAGS, is_on, strict=True) if on]
        assert error(each.scores["grad-x-activation"], saliency(plain, text, lambda logits: logits[1])) < 1e-3
        by_chance = np.abs(saliency(plain, text, lambda logits: logits[1].sigmoid()))
        assert error(each.scores["gradient"], by_chance / by_chance.sum()) < 1e-3


def test_a_game_on_one_of_several_labels_follows_that_label(tagger):
    model, plain = load(tagger), Plain.load(tagger)
    (example,) = model.problem.encode([TEXTS[1]])
    entry = Entry(example, plain.logits(TEXTS[1]), model.problem.head.target("rude"), -np.arange(len(example)))
    for step in (step for step in play(model, [entry])[0] if step.game == "hiding"):
        chance = sigmoid(plain.logits_hiding(TEXTS[1], set(range(1, step.hidden_count + 1))))[2]
        assert (step.predicted, step.probability) == ("rude" if chance >= 0.5 else "not rude", approx(chance, abs=1e-4))


def test_a_regression_is_high_or_low_against_its_value_on_an_empty_text(one_logit):
    plain, texts = Plain.load(one_logit), tiny.reviews()[:6]
    with pytest.warns(UserWarning, match=f"'high' from {plain.logits('')[0]:.3g}, the model's output on an empty"):
        Explainer(one_logit, ["gates"], "fp32", head="regression")
    for each in Explainer(one_logit, ["gates"], "fp32", head="regression", threshold=0.4).explain(texts):
        (value,) = plain.logits(each.text)
        assert (each.value, each.probability) == (approx(value, abs=1e-4), None)
        assert each.predicted == each.target == ("high" if value >= 0.4 else "low")


def test_a_regressions_game_stores_the_change_of_value(one_logit):
    model, plain = load(one_logit, head="regression"), Plain.load(one_logit)
    (example,), whole = model.problem.encode([TEXTS[1]]), plain.logits(TEXTS[1])
    steps = play(model, [Entry(example, whole, model.problem.head.target("low"), -np.arange(len(example)))])[0]
    for step in (step for step in steps if step.game == "hiding"):
        (left,) = plain.logits_hiding(TEXTS[1], set(range(1, step.hidden_count + 1)))
        assert (step.probability, step.change) == (None, approx(whole[0] - left, abs=1e-4))


@pytest.mark.parametrize(
    ("whole", "left", "side"), [(5, 4.1, "high"), (5, 3.9, "low"), (5, 9, "high"), (1, 1.9, "low"), (1, 2.1, "high")]
)
def test_a_value_keeps_its_side_while_it_keeps_half_its_distance_from_the_threshold(whole, left, side):
    head = Regression(["stars"], [3])
    assert head.verdict(None, np.float32([left]), head.target("high"), np.float32([whole])) == side


def test_a_regression_of_several_outputs_has_a_side_for_each():
    prediction = Regression(["joy", "force"], [0, log(2)]).describe(None, np.float32([0.5, 0.5]))
    assert (prediction.classes, prediction.value) == (["high joy", "low force"], None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": {"fod": 0.3}}, "Did you mean 'food'"),
        ({"threshold": 1.5}, "between 0 and 1, not 1.5"),
        ({"threshold": float("nan"), "head": "regression"}, "must be finite"),
        ({"threshold": 0.3, "head": "single-label"}, "no threshold.*--head multi-label"),
        ({"head": "one-logit"}, "several outputs, so it is single-label, multi-label or a regression"),
        ({"head": "multilabel"}, "Did you mean 'multi-label'"),
    ],
)
def test_a_head_or_threshold_that_does_not_fit_is_refused(tagger, options, message):
    with pytest.raises(InputError, match=message):
        Explainer(tagger, ["gates"], **options)


def test_classes_of_one_name_are_told_apart_by_their_indexes(tmp_path):
    folder = tiny.build(tmp_path, classes=("crane", "heron", "crane"))
    assert Explainer(folder, ["gates"], "fp32").classes == ("crane (0)", "heron", "crane (2)")


@pytest.mark.parametrize("threshold", ["0.5", [0.5] * 3, {0: 0.5}, {"food": None}])
def test_a_threshold_of_another_type_is_refused(tagger, threshold):
    with pytest.raises(InputError, match="must be a number, or a dict"):
        Explainer(tagger, ["gates"], threshold=threshold)
