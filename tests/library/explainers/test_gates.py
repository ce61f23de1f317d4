"""What `gates` promises beyond its formula: scores that add up, and evidence that a single removal would miss."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from saliency_ops import Explainer
from saliency_ops.engine import attention
from saliency_ops.explainers.neighbours import with_neighbours
from saliency_ops.explainers.totals import summing_to
from support import keywords
from support.models import LONG_TEXT, TEXTS, load, one_family, scores
from support.plain import Plain, error

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@pytest.mark.parametrize("spec", ["gates", "gates:passes=1"])
@one_family
def test_scores_sum_to_what_the_log_odds_gain_from_an_empty_text(model, plain, spec):
    for text, result in zip(TEXTS, scores(model, TEXTS, [spec]), strict=True):
        whole = plain.logits(text)
        empty = plain.logits_hiding(text, range(1, len(plain.ids(text)) - 1))
        after, before = (torch.tensor(each).double().softmax(0)[whole.argmax()].logit() for each in (whole, empty))
        assert result[spec].sum() == pytest.approx(float(after - before), abs=1e-3)


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=8), st.integers(-9, 9))
def test_any_scores_get_any_sum_in_the_same_order(values, total):
    before = np.array(values, float)
    after = summing_to(before, total)
    assert after.sum() == pytest.approx(total, abs=1e-9)
    assert (np.sign(after[:, None] - after) == np.sign(before[:, None] - before)).all()
    if (before * total > 0).any():
        assert (np.sign(after) == np.sign(before)).all()


def test_a_map_that_is_formed_a_few_queries_at_a_time_gives_the_same_scores(tiny_model, monkeypatch):
    monkeypatch.setattr(attention, "_QUERIES_AT_ONCE", 3)
    in_parts, whole = (scores(load(tiny_model, engine), TEXTS, ["gates"]) for engine in ("general", "tuned"))
    assert max(error(one["gates"], other["gates"]) for one, other in zip(in_parts, whole, strict=True)) < 1e-3


@one_family
def test_both_engines_give_a_long_text_the_same_scores(load_once, folder):
    models = [load_once(folder, engine, decodes=True) for engine in ("general", "tuned")]
    (general,), (tuned,) = (scores(model, [LONG_TEXT], ["gates:passes=3"]) for model in models)
    assert error(general["gates:passes=3"], tuned["gates:passes=3"]) < 1e-3


def test_both_words_of_a_pair_come_first(keyword_model):
    plain = Plain.load(keyword_model)

    def needs_both(text):
        alone = ([text.split().index(word) + 1] for word in keywords.PAIR)
        return all(plain.logits_hiding(text, each).argmax() != plain.logits(text).argmax() for each in alone)

    texts = list(filter(needs_both, keywords.texts(30, added=keywords.PAIR)))
    assert len(texts) >= 5
    for found in Explainer(keyword_model, ["gates"]).explain(texts):
        best = sorted(found.word_scores("gates"), key=lambda each: -each[1])[:2]
        assert {word for word, _ in best} == set(keywords.PAIR), found.text


def test_weak_scores_go_to_the_neighbours_of_strong_ones_which_keep_theirs():
    before = np.array([*range(20, 8, -1), 0.1, -0.2, 0.3, -15, 0.5])
    assert with_neighbours(before, enough=2).tolist() == [*range(20, 8, -1), 0.5, 0.3, 0.1, -15, -0.2]
    assert with_neighbours(before, enough=9).tolist() == before.tolist()


@pytest.mark.slow
def test_each_of_three_reasons_is_found_though_any_one_would_do():
    text = "The food was awful, the staff were rude and the room was filthy."
    (found,) = Explainer(DISTILBERT, ["gates"], "fp32").explain([text])
    best = sorted(found.word_scores("gates"), key=lambda each: -each[1])[:3]
    assert {word for word, _ in best} == {"awful", "rude", "filthy"}
