"""Both engines give each explainer's formula, as plain autograd computes it one text at a time."""

from functools import cache

import numpy as np
import pytest

from support import tiny
from support.models import LONG_TEXT, TEXTS, one_family, scores
from support.plain import error

TOLERANCE = 1e-3
LAYERS = range(5)

# canonical spec -> the plain version's arguments
CASES = {
    **{f"gradcam:layer={layer}": {"layer": layer} for layer in LAYERS},
    **{f"decoded-gradcam:layer={layer}": {"layer": layer} for layer in LAYERS},
    "decoded-gradcam:form=algorithm,layer=2": {"layer": 2, "form": "algorithm"},
    "decoded-gradcam:layer=2,top=1": {"layer": 2, "top": 1},
    "decoded-gradcam:form=algorithm,layer=3,top=3": {"layer": 3, "form": "algorithm", "top": 3},
    "decoded-gradcam:layer=3,top=1000": {"layer": 3},
    **{f"decoded-simple:layer={layer}": {"layer": layer} for layer in LAYERS},
    "decoded-simple:form=algorithm,layer=1,top=2": {"layer": 1, "form": "algorithm", "top": 2},
    "gates": {},
    "gates:passes=1": {"passes": 1},
    "gates:mass=2.5,passes=3": {"passes": 3, "mass": 2.5},
    "gates:mass=1000,passes=2": {"passes": 2, "mass": 1000},
}


@cache
def expected(plain, text, spec, target=None):
    return plain.scores(text, spec.partition(":")[0], **CASES[spec], target=target)


def assert_agree(plain, texts, results, target=None):
    for text, result in zip(texts, results, strict=True):
        for spec, values in result.items():
            assert error(values, expected(plain, text, spec, target)) < TOLERANCE, (text, spec)


@one_family
def test_each_explainer_alone_on_a_text_alone(model, plain):
    for spec in CASES:
        for text in TEXTS[:3]:
            results = scores(model, [text], [spec])
            assert list(results[0]) == [spec]
            assert_agree(plain, [text], results)


def test_all_explainers_together_in_a_padded_batch(model, plain):
    results = scores(model, TEXTS, CASES)
    assert all(result.keys() == CASES.keys() for result in results)
    assert_agree(plain, TEXTS, results)


@one_family
def test_gates_on_a_text_of_over_64_tokens_whose_first_gates_are_no_lower(model, plain):
    texts = [TEXTS[0], " ".join(tiny.reviews()[:5])]
    assert len(plain.ids(texts[1])) > 66
    assert_agree(plain, texts, scores(model, texts, ["gates"]))


@one_family
def test_a_text_of_300_tokens(model, plain):
    """Without `gates`, whose plain version takes cubic time. test_gates.py compares the two engines on this text."""
    texts = [TEXTS[0], LONG_TEXT]
    assert_agree(plain, texts, scores(model, texts, [spec for spec in CASES if not spec.startswith("gates")]))


@pytest.mark.parametrize("budget", [1, 40])
@one_family
def test_the_token_budget_changes_no_score(model, plain, monkeypatch, budget):
    monkeypatch.setattr(model.engine, "token_budget", budget)
    assert_agree(plain, TEXTS, scores(model, TEXTS, CASES))


@pytest.mark.parametrize(("name", "index"), [("negative", 0), ("positive", 2)])
@one_family
def test_a_class_can_be_explained_whether_or_not_it_is_predicted(model, plain, name, index):
    specs = ["gradcam:layer=1", "decoded-gradcam:layer=2", "decoded-simple:layer=2", "gates"]
    assert_agree(plain, TEXTS, scores(model, TEXTS, specs, target=name), index)


@pytest.mark.parametrize("name", ["gradcam", "decoded-gradcam", "decoded-simple"])
@one_family
def test_layer_all_scores_the_embeddings_and_every_block(model, plain, name):
    results = scores(model, TEXTS[:2], [f"{name}:layer=all"])
    assert list(results[0]) == [f"{name}:layer={layer}" for layer in LAYERS]
    assert_agree(plain, TEXTS[:2], results)


@one_family
def test_repeated_tokens_tie_exactly_once_decoded(model, plain):
    ids = np.array(plain.ids(TEXTS[2]))
    assert len(set(ids)) < len(ids)
    for values in scores(model, [TEXTS[2]], ["decoded-gradcam:layer=2", "decoded-simple:layer=2"])[0].values():
        assert all(len(set(values[ids == each])) == 1 for each in ids)


def test_the_last_layer_matters_only_where_the_head_reads_it(model):
    for result in scores(model, TEXTS, ["gradcam:layer=4"]):
        assert not result["gradcam:layer=4"][1:].any()


def test_the_tiny_models_tell_the_formulas_apart(plain):
    """Or agreement with the plain versions would prove little."""
    text = TEXTS[1]
    distinct = [spec for spec in CASES if not spec.endswith(("top=1000", "layer=4"))]
    for index, spec in enumerate(distinct):
        assert expected(plain, text, spec).any(), spec
        for other in distinct[:index]:
            assert error(expected(plain, text, spec), expected(plain, text, other)) > TOLERANCE, (spec, other)
