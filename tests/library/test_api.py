import subprocess
import sys
from copy import deepcopy
from html.parser import HTMLParser

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from saliency_ops import Explainer, Explanation, InputError
from saliency_ops.problems.words import Word
from support import adapters, tiny
from support.models import TEXTS, one_family
from support.plain import Plain, error, softmax


@pytest.fixture(scope="module")
def explainer(tiny_model):
    return Explainer(tiny_model, precision="fp32")


@pytest.fixture(scope="module")
def bert(tiny_model):
    return Plain.load(tiny_model, tiny_model.parent / "base")


class Page(HTMLParser):
    def __init__(self, explanation):
        super().__init__()
        self.tags, self.text, self.styles = set(), "", []
        self.feed(explanation._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "span":
            self.styles.append(dict(attrs)["style"])

    def handle_data(self, data):
        self.text += data


def test_each_text_gets_its_prediction_tokens_and_default_scores_in_order(explainer, bert):
    assert explainer.classes == ("negative", "positive")
    for text, explanation in zip(TEXTS, explainer.explain(iter(TEXTS)), strict=True):
        logits = bert.logits(text)
        assert explanation.text == text and not explanation.is_truncated
        assert explanation.predicted == explanation.target == tiny.CLASSES[logits.argmax()]
        assert explanation.probability == pytest.approx(softmax(logits).max(), abs=1e-4)
        assert explanation.tokens == ["[CLS]", *bert.tokenizer.tokenize(text), "[SEP]"]
        assert list(explanation.scores) == ["decoded-gradcam", "gates"]
        assert error(explanation.scores["decoded-gradcam"], bert.decoded_gradcam(text, layer=3)) < 1e-3
        assert error(explanation.scores["gates"], bert.gates(text)) < 1e-3


def test_scores_are_keyed_as_asked_and_layer_all_by_canonical_spec(tiny_model, bert):
    asked = ["gradcam", "gradcam:layer=00", "gates:passes=10, mass=2", "decoded-simple:layer=all"]
    (explanation,) = Explainer(str(tiny_model), asked, "fp32").explain(TEXTS[1])
    assert list(explanation.scores) == [*asked[:3], *(f"decoded-simple:layer={layer}" for layer in range(5))]
    assert error(explanation.scores["gradcam:layer=00"], bert.gradcam(TEXTS[1], 0)) < 1e-3


def test_another_class_can_be_explained_and_the_prediction_stays(explainer, bert):
    other = int(bert.logits(TEXTS[1]).argmin())
    (explanation,) = explainer.explain([TEXTS[1]], target=tiny.CLASSES[other])
    assert (explanation.target, explanation.predicted) == (tiny.CLASSES[other], tiny.CLASSES[1 - other])
    assert error(explanation.scores["gates"], bert.gates(TEXTS[1], target=other)) < 1e-3
    with pytest.raises(InputError, match=r"no class 'positiv'\. Did you mean 'positive'"):
        explainer.explain(["fine"], target="positiv")


def test_a_words_score_is_the_sum_of_its_tokens(explainer, bert):
    (explanation,), expected = explainer.explain("Unbelievably dull!"), bert.gates("Unbelievably dull!")
    assert explanation.offsets[1:-1] == [(0, 5), (5, 12), (13, 17), (17, 18)]
    assert dict(explanation.word_scores("gates")) == pytest.approx(
        {"Unbelievably": expected[1] + expected[2], "dull": expected[3], "!": expected[4]}, abs=1e-4
    )


def test_no_texts_give_no_explanations(explainer):
    assert explainer.explain([]) == explainer.explain([], target="positive") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "empty"), (" \n", "empty"), ("\x00", "empty"), (None, "NoneType, not a"), ("\ud83d", "not valid Unicode")],
    ids=repr,
)
def test_a_text_that_cannot_be_explained_is_refused_by_its_index(explainer, text, message):
    with pytest.raises(InputError, match=f"Text 1 is {message}"):
        explainer.explain(["good", text])


def test_an_unknown_explainer_is_refused_before_the_model_is_looked_for():
    with pytest.raises(InputError, match="Unknown explainer 'gate'"):
        Explainer("./absent", ["gate"])


def test_a_loaded_model_is_explained_and_left_as_it_was(tiny_model, bert, engine_name):
    module = AutoModelForSequenceClassification.from_pretrained(tiny_model).train()
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    weights, config, backend = (
        deepcopy(module.state_dict()),
        module.config.to_dict(),
        tokenizer.backend_tokenizer.to_str(),
    )
    explainer = Explainer(module, ["gates"], "fp32", tokenizer=tokenizer, engine=engine_name)
    assert error(explainer.explain([TEXTS[1]])[0].scores["gates"], bert.gates(TEXTS[1])) < 1e-3
    assert module.config._attn_implementation == "sdpa" and module.config.to_dict() == config
    assert all(part.training and not part._forward_hooks and not part._forward_pre_hooks for part in module.modules())
    assert all(weight.requires_grad and weight.grad is None for weight in module.parameters())
    assert all(torch.equal(weight, weights[name]) for name, weight in module.state_dict().items())
    assert tokenizer.backend_tokenizer.to_str() == backend


@one_family
def test_a_loaded_peft_model_is_explained_and_left_unmerged(pretrained):
    adapted = adapters.lora(pretrained)
    weights = deepcopy(adapted.state_dict())
    (explanation,) = Explainer(adapted, precision="fp32").explain([TEXTS[1]])
    assert adapted.state_dict().keys() == weights.keys()
    assert all(torch.equal(weight, weights[name]) for name, weight in adapted.state_dict().items())
    plain = Plain(
        adapted.get_base_model().requires_grad_(),
        AutoTokenizer.from_pretrained(pretrained),
        AutoModelForMaskedLM.from_pretrained(pretrained),
    )
    assert error(explanation.scores["decoded-gradcam"], plain.decoded_gradcam(TEXTS[1], layer=3)) < 1e-3


def test_an_explainer_can_be_made_and_used_in_inference_mode(tiny_model, bert, engine_name):
    with torch.inference_mode():
        module = AutoModelForSequenceClassification.from_pretrained(tiny_model)
        explainer = Explainer(module, precision="fp32", engine=engine_name, decoder=tiny_model.parent / "base")
        (inside,) = explainer.explain([TEXTS[1]])
    for explanation in (inside, *explainer.explain([TEXTS[1]])):
        assert error(explanation.scores["gates"], bert.gates(TEXTS[1])) < 1e-3
        assert error(explanation.scores["decoded-gradcam"], bert.decoded_gradcam(TEXTS[1], layer=3)) < 1e-3


def test_what_is_not_a_classifier_with_a_tokenizer_is_refused(tiny_model, bert):
    with pytest.raises(InputError, match="not int"):
        Explainer(3)
    with pytest.raises(InputError, match="BertForMaskedLM is not a classifier"):
        Explainer(bert.masked_lm)
    with pytest.raises(InputError, match="pass its tokenizer too"):
        Explainer(tiny.classifier("bert", bert.tokenizer))
    with pytest.raises(InputError, match="--tokenizer cannot be used"):
        Explainer(tiny_model, tokenizer="./absent")


def test_the_seed_decides_the_random_order(tiny_model):
    first, again, other = (Explainer(tiny_model, "random", seed=seed).explain(TEXTS[1])[0] for seed in (1, 1, 2))
    assert np.array_equal(first.scores["random"], again.scores["random"])
    assert not np.array_equal(first.scores["random"], other.scores["random"])


def test_markup_is_shown_as_typed(explainer):
    text = 'a<b <!-- x --> <i>hi</i> &amp; "<script>" 👍🏽\n雲'
    page = Page(*explainer.explain([text]))
    assert page.text.count(text) == 2  # once per explainer
    assert page.tags == {"div", "p", "b", "br", "span"}


def test_highlights_follow_the_sign_and_size_of_each_word():
    explanation = Explanation(
        text="so good, bad",
        **dict.fromkeys(["text_pair", "value", "answer_span", "image", "_patch_grid"]),
        segments=[0] * 5,
        predicted="<up>",
        predicted_classes=["<up>"],
        probability=0.75,
        logits=np.float32([0, 1.1]),
        target="<down>",
        tokens=["[CLS]", "so", "good", ",", "[SEP]"],
        offsets=[(0, 0), (0, 2), (3, 7), (7, 8), (0, 0)],
        scores={"gates": np.float32([9, -1, 4, 0, 9])},
        is_truncated=True,
        read_spans=[(0, 8)],
        _words=[Word(0, 2, 1, 2), Word(3, 7, 2, 3), Word(7, 8, 3, 4)],
    )
    page = Page(explanation)
    assert (
        page.text
        == "Predicted: <up> (probability 0.750); explaining <down>; cut after 5 tokensgatesso good,[not read:  bad]"
    )
    assert page.styles[:2] == ["background:rgba(86,180,233,0.25)", "background:rgba(230,159,0,1.00)"]


def test_importing_the_package_does_not_import_torch():
    subprocess.run([sys.executable, "-c", "import sys, saliency_ops; assert 'torch' not in sys.modules"], check=True)


def test_a_table_and_an_unknown_key_are_refused_by_name(explainer):
    with pytest.raises(InputError, match="not a dict"):
        explainer.explain({"text": ["good", "bad"]})
    with pytest.raises(InputError, match="Did you mean 'gates'"):
        explainer.explain(["good"])[0].word_scores("gate")
