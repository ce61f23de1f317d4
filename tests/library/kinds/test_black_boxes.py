"""Functions, pipelines, and the architectures and tokenizers that only their own code can serve."""

import sys

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, BertweetTokenizer, XLNetTokenizer, pipeline

from saliency_ops import Explainer, InputError
from saliency_ops.explainers.selection import BY_PREDICTIONS
from saliency_ops.problems.aligning import aligned
from saliency_ops.problems.plain_words import PlainWords
from support import tiny
from support.models import TEXTS, marked

pytestmark = pytest.mark.filterwarnings("ignore:Using ")

WEIGHTS = {"good": 2.0, "bad": -1.0, "dull": -3.0}


def chances(texts):
    """Additive in its log-odds, so each word's true score is known."""
    return 1 / (1 + np.exp([-sum(WEIGHTS.get(word, 0) for word in text.split()) for text in texts]))


def table(texts):
    return np.column_stack([1 - chances(texts), chances(texts)])


def as_a_pipeline_answers(texts):
    rows = [[{"label": "no", "score": 1 - each}, {"label": "yes", "score": each}] for each in chances(texts)]
    return [sorted(row, key=lambda each: -each["score"]) for row in rows]


def refuses_empty_texts(texts):
    assert all(texts)
    return table(texts)


class Fitted:
    classes_ = np.array(["no", "yes"])

    def predict_proba(self, texts):
        return table(texts)


@pytest.mark.parametrize(
    ("function", "classes", "scale"),
    [
        (table, ["no", "yes"], 0.5),
        (lambda texts: torch.tensor(table(texts)), ["no", "yes"], 0.5),
        (lambda texts: [{"yes": each, "no": 1 - each} for each in chances(texts)], [], 0.5),
        (lambda texts: pd.DataFrame(table(texts), columns=["no", "yes"]), [], 0.5),
        (as_a_pipeline_answers, [], 0.5),
        (refuses_empty_texts, ["no", "yes"], 0.5),
        (Fitted(), [], 0.5),
        (Fitted().predict_proba, [], 0.5),
        (chances, ["yes"], 1),
    ],
)
def test_a_function_gets_its_own_probabilities_and_each_word_its_true_weight(function, classes, scale):
    (explanation,) = Explainer(function, classes=classes).explain(["a good plot , a bad hour"])
    assert explanation.predicted == "yes" and explanation.probability == pytest.approx(1 / (1 + np.exp(-1)), abs=1e-6)
    found = explanation.word_scores(BY_PREDICTIONS)
    assert [score for _, score in found] == pytest.approx([scale * WEIGHTS.get(word, 0) for word, _ in found], abs=1e-5)


def test_probabilities_that_do_not_sum_to_one_are_labels_of_their_own():
    with pytest.warns(UserWarning, match="decision of its own"):
        explainer = Explainer(lambda texts: np.column_stack([chances(texts), [0.9] * len(texts)]), classes=["a", "b"])
    assert explainer.explain(["good"])[0].predicted_classes == ["a", "b"]


def test_a_function_can_give_values_for_pairs():
    explainer = Explainer(
        lambda pairs: [len(set(a.split()) & set(b.split())) for a, b in pairs], ["leave-one-out"], head="regression"
    )
    (explanation,) = explainer.explain([("a good film", "good food")])
    assert explanation.value == 1
    assert explanation.word_scores("leave-one-out") == [("a", 0), ("good", 1), ("film", 0), ("good", 1), ("food", 0)]


@pytest.mark.parametrize(
    ("text", "gone", "expected"),
    [
        ("  As it was,\ttyped. ", [], "  As it was,\ttyped. "),
        ("A good, cheap meal.", [1], "A , cheap meal."),
        ("A good, cheap meal.", [0, 2], "good cheap meal."),
        ("Dear Ann\nthanks", [1], "Dear\nthanks"),
        ("cheap/good", [1], "cheap good"),
        ("very good", [0, 1], ""),
    ],
)
def test_a_function_is_given_the_text_without_the_removed_words(text, gone, expected):
    inputs = PlainWords(None, 100, None)
    (example,) = inputs.encode([text])
    assert inputs.written(example, marked(len(example), *gone)) == expected


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda text: text.lower(), {}, "fails on a list of texts .AttributeError"),
        (lambda texts: ["yes"] * len(texts), {}, "must take a list of texts, and return for each"),
        (lambda texts: [[0.5, 0.5]], {}, "its answer to 3 texts has the shape"),
        (lambda texts: [{"label": "yes", "score": 0.9}] * len(texts), {}, "top_k=None"),
        (lambda texts: [[-2.0, 3.0]] * len(texts), {}, "which is no probability"),
        (lambda texts: [{"a": 0.2, "b": 0.3, "c": 0.5}] * len(texts), {"classes": ["a", "b"]}, "a, b, c, and not a, b"),
        (table, {"classes": ["a", "b", "c"]}, "3 classes, and table has 2 outputs"),
        (Fitted(), {"classes": ["yes", "no"]}, "in the order no, yes"),
        (table, {"explainers": ["gates"]}, "only this model's predictions.*leave-one-out, lime, occlusion, shapley"),
        (table, {"explainers": ["decoded-gradcam"]}, "Decoding needs"),
        (table, {"engine": "tuned"}, "Leave out --engine"),
    ],
)
def test_a_function_that_does_not_fit_is_refused_with_the_cause(function, options, message):
    with pytest.raises(InputError, match=message):
        Explainer(function, **options).explain(["good"])


@pytest.mark.parametrize("name", ["own_scorer:model.predict", "own_scorer.py:model.predict"])
def test_a_function_is_found_by_its_module_or_file(tmp_path, monkeypatch, name):
    (tmp_path / "own_scorer.py").write_text("class model:\n    predict = lambda texts: [[0.25, 0.75]] * len(texts)\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "own_scorer", raising=False)
    assert Explainer(name).explain(["good"])[0].probabilities == pytest.approx({"LABEL_0": 0.25, "LABEL_1": 0.75})
    for wrong, message in (
        ("own_scorer:missing", "AttributeError"),
        ("absent:f", "no module absent"),
        ("a.py:f", "not exist"),
    ):
        with pytest.raises(InputError, match=message):
            Explainer(wrong)


def test_two_versions_of_a_function_each_get_their_own_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for chance in 0.25, 0.75:
        (folder := tmp_path / str(chance)).mkdir()
        (folder / "twin_weights.py").write_text(f"P = {chance}")
        (folder / "twin.py").write_text("from twin_weights import P\npredict = lambda texts: [P] * len(texts)")
    for chance in 0.25, 0.75, 0.25:
        (result,) = Explainer(f"{tmp_path}/{chance}/twin.py:predict", classes=["spam"]).explain(["good"])
        assert result.probabilities["spam"] == pytest.approx(chance)


def test_a_pipeline_is_unwrapped(tiny_model):
    pipe = pipeline("text-classification", str(tiny_model), top_k=None)
    (explanation,) = Explainer(pipe, ["gates"]).explain([TEXTS[1]])
    expected = {each["label"]: each["score"] for each in pipe([TEXTS[1]])[0]}
    assert explanation.probabilities == pytest.approx(expected, abs=1e-5) and explanation.tokens[0] == "[CLS]"


def xlnet():
    specials = [(token, 0.0) for token in ("<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>")]
    pieces = [(piece, -8.0) for piece in tiny.sentencepiece_tokenizer().get_vocab() if not piece.startswith("<")]
    tokenizer = XLNetTokenizer(vocab=specials + sorted(pieces))
    return AutoConfig.for_model(
        "xlnet", vocab_size=len(tokenizer), d_model=48, n_layer=2, n_head=4, d_inner=96
    ), tokenizer


def longformer():
    tokenizer = tiny.bpe_tokenizer()
    return tiny.config_for("longformer", tokenizer, attention_window=8), tokenizer


@pytest.mark.parametrize("make", [xlnet, longformer])
def test_an_architecture_that_hides_its_attention_is_explained_by_its_predictions(tmp_path, make):
    config, tokenizer = make()
    module = tiny.randomise(AutoModelForSequenceClassification.from_config(config))
    with pytest.warns(UserWarning) as caught:
        explainer = Explainer(tiny.save(module, tokenizer, tmp_path))
    assert any(BY_PREDICTIONS in str(each.message) for each in caught)
    for text, explanation in zip(TEXTS[:2], explainer.explain(TEXTS[:2]), strict=True):
        expected = module(**tokenizer(text, return_tensors="pt")).logits[0].detach()
        np.testing.assert_allclose(explanation.logits, expected, atol=1e-5)
        assert np.abs(explanation.scores[BY_PREDICTIONS]).max() > 0


def test_a_tokenizer_without_offsets_still_gets_the_tuned_engine_and_words(tmp_path):
    letters = "abcdefghijklmnopqrstuvwxyzT!"
    tokens = [*letters, *(f"{each}@@" for each in letters), "fi@@", "film", "HTTPURL"]
    (tmp_path / "vocab.txt").write_text("".join(f"{token} 1\n" for token in tokens))
    (tmp_path / "bpe.codes").write_text("f i 1\nl m</w> 1\nfi lm</w> 1\n")
    tokenizer = BertweetTokenizer(str(tmp_path / "vocab.txt"), str(tmp_path / "bpe.codes"))
    module = tiny.randomise(AutoModelForSequenceClassification.from_config(tiny.config_for("roberta", tokenizer)))
    row = ("The  film is fine 好 !", "a film")
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "BertweetTokenizer"}')
    (explanation,) = Explainer(tiny.save(module, None, tmp_path), ["gates"], engine="tuned").explain([row])
    expected = module(**tokenizer(*row, return_tensors="pt")).logits[0].detach()
    np.testing.assert_allclose(explanation.logits, expected, atol=1e-5)
    assert [word for word, _ in explanation.word_scores("gates")] == [
        "The",
        "film",
        "is",
        "fine",
        "好",
        "!",
        "a",
        "film",
    ]


@pytest.mark.parametrize(
    ("text", "tokens", "expected"),
    [
        ("Unbelievably dull", ["un", "##believ", "##ably", "dull"], ["Un", "believ", "ably", "dull"]),
        ("Café open", ["ca@@", "fe", "open</w>"], ["Ca", "fé", "open"]),
        (
            "@anna a link http://a.b/a is",
            ["@USER", "a", "link", "HTTPURL", "is"],
            ["@anna", "a", "link", "http://a.b/a", "is"],
        ),
        ("so 😀", ["so", ":grinning_face:"], ["so", "😀"]),
    ],
)
def test_tokens_are_found_in_their_text(text, tokens, expected):
    assert [text[start:end] for start, end in aligned(text, tokens)] == expected
