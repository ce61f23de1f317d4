"""Embedding models, against sentence-transformers and SetFit themselves."""

import json
from functools import cache

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from setfit import SetFitHead, SetFitModel
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neural_network import MLPClassifier

from saliency_ops import Explainer, InputError
from saliency_ops.engine.variants import Variant
from support import kinds, tiny
from support.models import ENGINES, LONG_TEXT, ON_ANY_ENGINE, TEXTS, load, marked, scores
from support.plain import error

pytestmark = pytest.mark.filterwarnings("ignore:A pair counts as", "ignore:Using the general engine")

PAIRS = [(TEXTS[1], TEXTS[2]), ("fine", TEXTS[3]), (LONG_TEXT, "a good film"), (LONG_TEXT[300:], LONG_TEXT)]
WIDTH = tiny.FEATURES


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return cache(lambda name="BERT": kinds.embedder(tmp_path_factory.mktemp("embedder"), name))


def body(folder, *steps, **settings):
    own = SentenceTransformer(str(folder), device="cpu")
    return SentenceTransformer(modules=[own[0], *steps], device="cpu", **settings) if steps else own


def similarities(model, prompts=(None, None)):
    sides = [
        model.encode(list(texts), prompt=prompt)
        for texts, prompt in zip(zip(*PAIRS, strict=True), prompts, strict=True)
    ]
    return model.similarity(*sides).diagonal().numpy()


def values(explainer):
    return [each.value for each in explainer.explain(PAIRS)]


@pytest.mark.parametrize("name", ["BERT", "RoBERTa", "MPNet", "ModernBERT", "Llama"])
def test_a_pairs_value_is_the_models_own_similarity(saved, name):
    found = values(Explainer(saved(name), ["gates:passes=1"]))
    np.testing.assert_allclose(found, similarities(body(saved(name))), atol=1e-5)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("steps", "settings"),
    [
        (lambda: [modules.Pooling(WIDTH, "cls")], {"similarity_fn_name": "dot"}),
        (lambda: [modules.Pooling(WIDTH, ("max", "weightedmean"))], {"similarity_fn_name": "euclidean"}),
        (lambda: [modules.Pooling(WIDTH, ("lasttoken", "mean_sqrt_len_tokens"))], {"similarity_fn_name": "manhattan"}),
        (
            lambda: [modules.Pooling(WIDTH), modules.Dense(WIDTH, 20), modules.Dropout(), modules.LayerNorm(20)],
            {"truncate_dim": 8, "prompts": {"own": "a review: "}, "default_prompt_name": "own"},
        ),
        (
            lambda: [modules.Pooling(WIDTH, include_prompt=False)],
            {"prompts": {"own": "a review: "}, "default_prompt_name": "own"},
        ),
    ],
)
def test_pooling_steps_prompts_and_similarity_are_the_saved_ones(saved, tmp_path, engine, steps, settings):
    (own := body(saved(), *steps(), **settings)).save(str(tmp_path), create_model_card=False)
    found = values(Explainer(tmp_path, ["gates:passes=1"], engine=engine))
    np.testing.assert_allclose(found, similarities(own), rtol=1e-5, atol=1e-5)
    model = load(tmp_path, engine)
    (example,) = model.problem.encode(PAIRS[:1])
    gone = marked(len(example), *np.flatnonzero(example.content)[[1, 2, -2]])
    hidden, gated = (
        model.engine.outputs([each]) for each in (Variant(example, gone), Variant(example, gates=np.float32(~gone)))
    )
    assert error(gated, hidden) < 1e-4 < error(hidden[0], found[:1])


def test_each_text_of_a_pair_can_have_its_own_prompt(saved):
    explainer = Explainer(body(saved()), ["gates:passes=1"], prompt="ask: {text} read: {text_pair}")
    np.testing.assert_allclose(values(explainer), similarities(body(saved()), ("ask: ", "read: ")), atol=1e-5)
    (explanation,) = explainer.explain([("a film", "fine food")])
    assert [word for word, _ in explanation.word_scores("gates:passes=1")] == ["a", "film", "fine", "food"]


def test_a_model_that_lowers_case_itself_is_followed(tmp_path):
    folder = kinds.embedder(tmp_path, "RoBERTa")
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 64, "do_lower_case": True}))
    np.testing.assert_allclose(values(Explainer(folder, ["random"])), similarities(body(folder)), atol=1e-5)


def test_both_texts_get_the_scores_of_plain_autograd(saved):
    own, (first, second) = body(saved()), PAIRS[0]
    states = [
        own[0].auto_model(**own.tokenizer(text, return_tensors="pt"), output_hidden_states=True) for text in PAIRS[0]
    ]
    similarity = torch.cosine_similarity(*(each.last_hidden_state.mean(1) for each in states))
    layers = [each.hidden_states[1] for each in states]
    expected = [
        (grad * each).sum(-1)[0] for grad, each in zip(torch.autograd.grad(similarity, layers), layers, strict=True)
    ]
    (found,) = scores(load(saved()), [(first, second)], ["gradcam:layer=1"], "high")[0].values()
    assert error(found, torch.cat(expected).relu().detach()) < 1e-4


def test_both_engines_give_a_pair_the_same_scores(saved):
    specs = [each for each in ON_ANY_ENGINE if not each.startswith(("lime", "shapley", "occlusion"))]
    (tuned,), (general,) = (scores(load(saved(), engine), PAIRS[:1], specs) for engine in ("tuned", "general"))
    assert {spec: error(each, general[spec]) < 2e-3 for spec, each in tuned.items()} == dict.fromkeys(tuned, True)


def test_two_texts_that_are_wholly_hidden_are_not_alike(saved):
    model = load(saved())
    (example,) = model.problem.encode([("fine", "fine")])
    whole, hidden = model.engine.outputs([Variant(example), Variant(example, example.content)])
    assert hidden[0] < model.problem.head.thresholds["high"] < whole[0] == pytest.approx(1)


def test_a_long_pair_is_read_in_windows(saved):
    (explanation,) = Explainer(saved(), ["gradcam"], long="windows").explain(PAIRS[2:3])
    assert not explanation.is_truncated and len(explanation.tokens) > 200


def fitted(folder, head, targets, **settings):
    own = body(folder, modules.Pooling(WIDTH))
    if not isinstance(head, torch.nn.Module):
        head.fit(
            own.encode(list(tiny.reviews()[:12]), normalize_embeddings=bool(settings.get("normalize_embeddings"))),
            targets,
        )
    return SetFitModel(model_body=own, model_head=head, **settings)


TWO, THREE = [0, 1] * 6, [0, 1, 2] * 4
SEVERAL = np.array([TWO, [0, 0, 1] * 4, [1, 1, 0, 0] * 3]).T


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("head", "targets", "settings", "classes"),
    [
        (LogisticRegression(C=100), TWO, {"labels": ["no", "yes"]}, ("no", "yes")),
        (LogisticRegression(C=100), ["c", "a", "b"] * 4, {"normalize_embeddings": True}, ("a", "b", "c")),
        (MLPClassifier((8,), max_iter=50, random_state=0), THREE, {}, ("0", "1", "2")),
        (OneVsRestClassifier(LogisticRegression()), SEVERAL, {"labels": list("xyz")}, ("x", "y", "z")),
        (MultiOutputClassifier(LogisticRegression()), SEVERAL, {"labels": list("xyz")}, ("x", "y", "z")),
        (SetFitHead(WIDTH, 3, temperature=0.5), None, {"labels": list("xyz")}, ("x", "y", "z")),
        (SetFitHead(WIDTH, 3, multitarget=True), None, {}, ("0", "1", "2")),
    ],
)
def test_a_setfit_model_has_its_own_probabilities(saved, head, targets, settings, classes):
    own, texts = fitted(saved(), head, targets, **settings), [*TEXTS, LONG_TEXT]
    explainer, expected = Explainer(own, ["gates:passes=1"]), np.array(own.predict_proba(texts, as_numpy=True))
    found = [list(each.probabilities.values()) for each in explainer.explain(texts)]
    assert explainer.classes == classes
    np.testing.assert_allclose(found, expected[..., 1] if expected.ndim == 3 else expected, atol=1e-5)


def test_a_saved_head_is_a_pickle_that_needs_leave(saved, tmp_path):
    (own := fitted(saved(), LogisticRegression(C=100), TWO, labels=["no", "yes"])).save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"model_head.pkl.*--allow-pickle"):
        Explainer(tmp_path)
    explainer = Explainer(tmp_path, allow_pickle=True)
    (explanation,) = explainer.explain([TEXTS[1]])
    assert explanation.predicted == own.predict(TEXTS[1]) and list(explanation.scores) == ["gates"]
    with pytest.raises(InputError, match="one text at a time"):
        explainer.explain(PAIRS[:1])
    with pytest.raises(InputError, match="in the order no, yes"):
        Explainer(tmp_path, allow_pickle=True, classes=["yes", "no"])


def test_a_head_that_is_no_network_is_sent_to_the_function_route(saved):
    with pytest.raises(InputError, match=r"RandomForestClassifier.*MODULE:FUNCTION"):
        Explainer(fitted(saved(), RandomForestClassifier(2), TWO))


def test_a_last_dense_layer_gives_the_logits_of_the_named_classes(saved):
    own = body(saved(), modules.Pooling(WIDTH), modules.Dense(WIDTH, 2, activation_function=None))
    (explanation,) = Explainer(own, classes=["no", "yes"]).explain(["fine"])
    np.testing.assert_allclose(explanation.logits, own.encode("fine"), atol=1e-5)
    with pytest.raises(InputError, match=r"similarity of two texts.*--text-pair"):
        Explainer(own).explain(["fine"])


def test_every_file_of_the_model_counts_in_its_fingerprint(tmp_path):
    source = load(kinds.embedder(tmp_path)).checkpoint.source
    before = source.fingerprint()
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode": "cls"}))
    assert source.fingerprint() != before
