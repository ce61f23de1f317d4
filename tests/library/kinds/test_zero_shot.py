"""Zero-shot classification with an NLI model, against transformers' pipeline."""

from functools import cache

import numpy as np
import pytest
import torch
from transformers import pipeline

from saliency_ops import Explainer, InputError
from saliency_ops.engine.variants import Variant
from support import kinds
from support.models import LONG_TEXT, ON_ANY_ENGINE, TEXTS, load, marked, scores
from support.plain import error

CLASSES, PROMPT = ("film", "food and a bill", "news"), "This is about {class}."


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return cache(lambda name, **more: kinds.nli(tmp_path_factory.mktemp("nli"), name, **more))


def piped(module, tokenizer, text, classes=CLASSES, **options):
    found = pipeline("zero-shot-classification", module, tokenizer=tokenizer)(text, list(classes), **options)
    return [found["scores"][found["labels"].index(name)] for name in classes]


def probabilities(model, text):
    (example,) = model.problem.encode([text])
    return model.problem.head.describe(example, model.engine.outputs([Variant(example)])[0]).probabilities


@pytest.mark.parametrize("name", ["BERT", "RoBERTa", "DeBERTa-v3", "BART"])
@pytest.mark.parametrize("head", ["auto", "multi-label"])
def test_the_probabilities_are_the_pipelines(built, name, head):
    folder, module, tokenizer = built(name)
    model, options = load(folder, classes=CLASSES, prompt=PROMPT, head=head), {"multi_label": head != "auto"}
    for text in TEXTS[:3]:
        expected = piped(module, tokenizer, text, hypothesis_template="This is about {}.", **options)
        np.testing.assert_allclose(probabilities(model, text), expected, atol=1e-5)


def test_one_class_is_a_decision_of_its_own_wherever_entailment_is_among_the_outputs(built):
    folder, module, tokenizer = built("BERT", classes=("ENTAILMENT", "not_entailment"))
    model = load(folder, classes=("film",))
    assert model.problem.head.classes == ("not film", "film")
    assert probabilities(model, "fine")[1] == pytest.approx(piped(module, tokenizer, "fine", ["film"])[0], abs=1e-5)


def test_each_hypothesis_leaves_a_long_text_its_own_room(built):
    folder, module, tokenizer = built("BERT", max_position_embeddings=40)
    tokenizer.model_max_length = 40
    found = probabilities(load(folder, classes=CLASSES), LONG_TEXT)
    np.testing.assert_allclose(found, piped(module, tokenizer, LONG_TEXT), atol=1e-5)


def test_a_pipeline_brings_its_classes_and_no_word_of_its_template_is_scored(built):
    _, module, tokenizer = built("BERT")
    options = {"candidate_labels": list(CLASSES), "hypothesis_template": "It is {}.", "multi_label": True}
    pipe = pipeline("zero-shot-classification", module, tokenizer=tokenizer, **options)
    (explanation,) = Explainer(pipe).explain(["a dull plot"])
    expected = pipe("a dull plot")
    assert explanation.probabilities == pytest.approx(dict(zip(expected["labels"], expected["scores"], strict=True)))
    assert [word for word, _ in explanation.word_scores("gates")] == ["a", "dull", "plot"]


@pytest.mark.parametrize("engine", ["tuned", "general"])
def test_gradient_times_activation_is_that_of_plain_autograd(built, engine):
    folder, module, tokenizer = built("BERT")
    pairs = tokenizer([TEXTS[1]] * 3, [PROMPT.replace("{class}", each) for each in CLASSES], padding=True)
    output = module(**pairs.convert_to_tensors("pt"), output_hidden_states=True)
    entailed, states = output.logits[:, 2], output.hidden_states[1]
    (gradient,) = torch.autograd.grad(entailed[1], states)
    model = load(folder, engine, classes=CLASSES, prompt=PROMPT)
    (found,) = scores(model, [TEXTS[1]], ["gradcam:layer=1"], CLASSES[1])[0].values()
    assert error(found, (gradient * states).sum((0, 2)).relu()[: len(found)].detach()) < 1e-4


def test_hiding_and_gating_reach_every_reading(built):
    folder, module, tokenizer = built("BERT")
    model = load(folder, classes=CLASSES, prompt=PROMPT)
    (example,) = model.problem.encode([TEXTS[1]])
    pairs = tokenizer([TEXTS[1]] * 3, [PROMPT.replace("{class}", each) for each in CLASSES], padding=True)
    pairs = pairs.convert_to_tensors("pt")
    pairs["attention_mask"][:, [2, 4]] = 0
    gone, expected = marked(len(example), 2, 4), module(**pairs).logits[:, 2].detach()
    for variant in Variant(example, gone), Variant(example, gates=np.float32(~gone)):
        assert error(model.engine.outputs([variant])[0], expected) < 1e-4


@pytest.mark.parametrize("head", ["auto", "multi-label"])
def test_scores_are_the_same_when_the_readings_do_not_fit_in_one_batch(built, head):
    roomy, tight = (load(built("BERT")[0], classes=CLASSES, prompt=PROMPT, head=head) for _ in range(2))
    tight.engine.token_budget = tight.engine.core.token_budget = 30
    specs = [*ON_ANY_ENGINE, "attnlrp", "libra:biases=true"] if head == "auto" else ["gates:passes=2"]
    for ours, theirs in zip(scores(tight, TEXTS[:2], specs), scores(roomy, TEXTS[:2], specs), strict=True):
        assert {spec: error(each, theirs[spec]) < 2e-3 for spec, each in ours.items()} == dict.fromkeys(ours, True)


def test_integrated_gradients_sum_to_the_change_in_the_logit(built):
    _, module, tokenizer = built("BERT")
    explainer = Explainer(module, ["integrated-gradients"], tokenizer=tokenizer, classes=CLASSES)
    (explanation,) = explainer.explain([TEXTS[1]])
    assert explanation.diagnostics["integrated-gradients"]["completeness_error"] < 1e-3
    assert abs(explanation.scores["integrated-gradients"].sum()) > 1e-2


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"prompt": PROMPT}, "Name the classes"),
        ({"classes": CLASSES, "prompt": "It is about sport."}, "hypothesis alone"),
        ({"classes": CLASSES, "head": "regression"}, "single-label or multi-label"),
        ({"classes": CLASSES, "max_length": 8}, "need at least"),
    ],
)
def test_choices_that_do_not_fit_are_refused(built, chosen, message):
    with pytest.raises(InputError, match=message):
        load(built("BERT")[0], **chosen)


def test_a_classifier_that_knows_no_entailment_takes_no_classes(tiny_model):
    with pytest.raises(InputError, match="none is 'entailment': negative, positive"):
        load(tiny_model, classes=CLASSES)
