"""Why this class, and not that one? The references are models whose one output is the difference of two logits."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from scipy.special import expit
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from saliency_ops import Explainer, InputError
from saliency_ops.evaluation.games import Entry, play
from saliency_ops.problems.base import Example
from saliency_ops.problems.classes import MultiLabel
from support import architectures, keywords, kinds, taggers, tiny
from support.models import LONG_TEXT, ON_ANY_ENGINE, ON_THE_TUNED_ENGINE, TEXTS, load

CLASSES = "negative", "neutral", "positive"
pytestmark = pytest.mark.filterwarnings("ignore:Reading the one output", "ignore:On a sample text")


@pytest.fixture
def three(tiny_models):
    return tiny_models("bert", CLASSES)


def assert_close(ours, theirs, name=""):
    assert np.abs(theirs).max() > 0, name
    np.testing.assert_allclose(ours, theirs, atol=2e-3 * np.abs(theirs).max(), err_msg=name)


def assert_is_the_difference(make, row, specs, target, foil):
    plain = make(explainers=specs)
    (own,), (other,) = plain.explain([row], target), plain.explain([row], foil)
    (found,) = make(explainers=specs, foil=foil).explain([row], target)
    assert (found.target, found.foil, own.foil) == (target, foil, None)
    for spec in specs:
        assert_close(found.scores[spec], own.scores[spec] - other.scores[spec], spec)


def test_every_explainer_explains_what_it_would_in_a_model_of_the_difference(three):
    module, tokenizer = AutoModelForSequenceClassification.from_pretrained(three), AutoTokenizer.from_pretrained(three)
    difference = deepcopy(module)
    difference.classifier = torch.nn.Linear(tiny.FEATURES, 1)
    difference.classifier.load_state_dict(
        {key: (each[2] - each[0])[None] for key, each in module.classifier.state_dict().items()}
    )
    difference.config.id2label, difference.config.label2id = {0: "positive"}, {"positive": 0}
    specs = [*ON_ANY_ENGINE, "gates", "attnlrp", "libra"]
    ours = Explainer(three, specs, foil="negative").explain(TEXTS[1:3], "positive")
    theirs = Explainer(difference, specs, tokenizer=tokenizer).explain(TEXTS[1:3], "positive")
    for one, other in zip(ours, theirs, strict=True):
        for spec in specs:
            assert_close(one.scores[spec], other.scores[spec], spec)


def test_relevance_is_the_targets_less_the_foils_and_tells_the_two_apart(three):
    def make(**options):
        return Explainer(three, **options)

    assert_is_the_difference(make, TEXTS[1], ["full-lrp", "full-lrp:rules=joint"], "positive", "neutral")
    (one,), (other,) = (
        make(explainers=ON_THE_TUNED_ENGINE, foil=foil).explain([TEXTS[1]], target)
        for target, foil in [("positive", "neutral"), ("neutral", "positive")]
    )
    for spec in ON_THE_TUNED_ENGINE:
        assert np.abs(one.scores[spec] - other.scores[spec]).max() > 0.1 * np.abs(one.scores[spec]).max(), spec


@pytest.mark.parametrize("options", [{}, {"long": "windows", "max_length": 48}, {"head": "one-logit"}])
def test_with_two_classes_a_foil_changes_no_ranking_of_gates(tiny_models, options):
    folder = tiny_models("bert", ("good",)) if "head" in options else tiny_models("bert")
    texts = [*TEXTS, LONG_TEXT[:500]]
    plain, contrasted = (
        Explainer(folder, ["gates"], foil=foil, **options).explain(texts) for foil in (None, "runner-up")
    )
    for one, other in zip(plain, contrasted, strict=True):
        assert {other.target, other.foil} == set(other.probabilities)
        assert np.argsort(one.scores["gates"]).tolist() == np.argsort(other.scores["gates"]).tolist()


@pytest.mark.parametrize("count", [2, 3])
def test_in_windows_gradients_are_those_of_the_merged_difference(tiny_models, count):
    def make(**options):
        return Explainer(
            tiny_models("bert", CLASSES if count == 3 else tiny.CLASSES), long="windows", max_length=48, **options
        )

    assert_is_the_difference(make, LONG_TEXT[:600], ["grad-x-activation", "occlusion"], "positive", "negative")


def by_counts(texts):
    logits = np.array([[text.count(letter) / 3 for letter in "eao"] for text in texts])
    return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)


@pytest.mark.parametrize("kind", ["multi-label", "prompted", "zero-shot", "setfit", "function", "images"])
def test_each_kind_of_classifier_explains_the_difference(kind, three, tmp_path):
    named, specs = {"classes": CLASSES}, ["grad-x-activation", "occlusion"]
    match kind:
        case "multi-label":
            model, given = three, {"head": kind}
        case "prompted":
            model, given = kinds.causal(tmp_path)[0], {"classes": ["good", "bad", "fine"], "prompt": "{text} It is"}
        case "zero-shot":
            model, given = kinds.nli(tmp_path)[0], named
        case "setfit":
            model, given = kinds.setfit(tmp_path), {"allow_pickle": True}
        case "function":
            model, given, specs = by_counts, named, ["occlusion"]
        case "images":
            model, given = architectures.build(tmp_path, "ViT")[0], {}
    row = architectures.picture(0) if kind == "images" else TEXTS[1]
    target, foil = ("good", "bad") if kind == "prompted" else ("positive", "negative")
    assert_is_the_difference(lambda **options: Explainer(model, **given, **options), row, specs, target, foil)


def test_the_runner_up_is_the_likeliest_other_class_and_stands_in_where_the_target_is_the_foil(three):
    found = Explainer(three, ["gradcam"], foil="runner-up").explain(tiny.reviews()[:20])
    orders = [sorted(each.probabilities, key=each.probabilities.get, reverse=True) for each in found]
    assert [[each.target, each.foil] for each in found] == [order[:2] for order in orders]
    assert f"explaining {orders[0][0]} rather than {orders[0][1]}" in found[0]._repr_html_()
    named = Explainer(three, ["gradcam"], foil="Neutral").explain(tiny.reviews()[:20])
    assert named.to_frame().foil.tolist() == [
        second if first == "neutral" else "neutral" for first, second, _ in orders
    ]
    assert {order[0] for order in orders} > {"neutral"}
    (last,) = Explainer(three, ["gradcam"], foil="runner-up").explain(tiny.reviews()[:1], orders[0][-1])
    assert last.foil == orders[0][0]


def test_of_several_labels_the_runner_up_is_one_that_is_not_predicted():
    head, example = MultiLabel("abc", [0.5] * 3), Example({}, np.ones(1, bool), None)
    head.foil = "runner-up"
    assert head.default_target(example, np.array([3.0, 2, -1])).foil == "c"
    assert head.default_target(example, np.array([3.0, 2, 1])).foil == "b"


def test_the_games_are_played_between_the_two_classes():
    """The logits are a third of the counts of e, a and o. Without "eee", o leads, and a is ahead of e."""
    explainer = Explainer(by_counts, ["leave-one-out"], classes=list("eao"), foil="a")
    (found,), model = explainer.explain(["eeee ooo aa"]), explainer._model
    assert found.word_scores("leave-one-out") == [
        (word, pytest.approx(score, abs=1e-5)) for word, score in [("eeee", 4 / 3), ("ooo", 0), ("aa", -2 / 3)]
    ]
    (example,) = model.problem.encode([found.text])
    entry = Entry(
        example, found.logits, model.problem.head.default_target(example, found.logits), found.scores["leave-one-out"]
    )
    steps = {step.hidden_count: (step.predicted, step.probability) for step in play(model, [entry], ["hiding"])[0]}
    assert (steps[0], steps[1]) == (("e", pytest.approx(expit(2 / 3))), ("a", pytest.approx(expit(-2 / 3))))


@pytest.mark.slow
def test_a_student_learns_the_contrast_and_serves_no_other_question(keyword_model, tmp_path):
    explainer = Explainer(keyword_model, ["learned"], foil="runner-up").fit(keywords.texts(120))
    assert explainer.exam.has_passed
    explainer.save(path := tmp_path / "student")
    texts = keywords.texts(10, seed=1)
    found = Explainer(keyword_model, student=path, foil="runner-up").explain(texts)
    for ours, taught in zip(found, Explainer(keyword_model, ["gates"], foil="runner-up").explain(texts), strict=True):
        assert ours.scores["learned"].sum() == pytest.approx(taught.scores["gates"].sum(), abs=1e-3)
    with pytest.raises(InputError, match="fitted with the foil runner-up, and is asked with no foil"):
        Explainer(keyword_model, student=path)


def test_a_foil_that_means_nothing_is_refused(three, tmp_path):
    with pytest.raises(InputError, match=r"no class 'nutral'.*neutral"):
        load(three, foil="nutral")
    with pytest.raises(InputError, match="gives a value"):
        load(three, head="regression", foil="runner-up")
    with pytest.raises(InputError, match="a similarity"):
        load(kinds.embedder(tmp_path), foil="runner-up")
    with pytest.raises(InputError, match="answers questions"):
        load(architectures.build(tmp_path / "reader", "BERT, question answering")[0], foil="runner-up")
    with pytest.raises(InputError, match="finds entities"):
        load(taggers.build(tmp_path / "tagger"), foil="PER")
    with pytest.raises(InputError, match="the name of a class"):
        Explainer(three, foil=1)
