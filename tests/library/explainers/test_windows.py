"""Long documents, against plain autograd through the rule that the manual states."""

from itertools import pairwise
from math import log

import numpy as np
import pytest
import torch
from pytest import approx

from saliency_ops import Explainer
from saliency_ops.evaluation.games import Entry, play
from support import architectures
from support.models import ON_ANY_ENGINE, ON_THE_TUNED_ENGINE, load, scores
from support.plain import Plain, error

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXT = "the film was good but the last hour was dull and the plot was bad so i would not go back"  # 21 tokens
STARTS = (0, 4, 9, 13)  # of windows of 8 tokens: three would overlap by less than a quarter


def by_window(plain, hidden=()):
    """The merged logits, and each window's first hidden state."""
    first, *ids, last = plain.tokenizer(TEXT)["input_ids"]
    seen = [place + 1 not in hidden for place in range(len(ids))]
    output = plain.module(
        input_ids=torch.tensor([[first, *ids[start : start + 8], last] for start in STARTS]),
        attention_mask=torch.tensor([[1, *seen[start : start + 8], 1] for start in STARTS]),
        output_hidden_states=True,
    )
    return output.logits.logsumexp(0) - log(len(STARTS)), output.hidden_states[0]


@pytest.mark.parametrize("engine", ["tuned", "general"])
def test_scores_are_the_gradient_of_the_one_merged_prediction(tiny_model, engine):
    logits, states = by_window(Plain.load(tiny_model))
    terms = (states * torch.autograd.grad(logits.max(), states)[0]).sum(-1).detach().numpy()
    expected = np.zeros(23)
    for start, each in zip(STARTS, terms, strict=True):
        expected[[0, *range(start + 1, start + 9), 22]] += each
    explainer = Explainer(tiny_model, ["grad-x-activation"], "fp32", max_length=10, long="windows", engine=engine)
    _, found = explainer.explain(["fine", TEXT])
    assert found.tokens == ["[CLS]", *TEXT.split(), "[SEP]"] and not found.is_truncated
    assert error(found.logits, logits.detach()) < 1e-4 and error(found.scores["grad-x-activation"], expected) < 1e-3


def test_the_games_hide_a_token_in_every_window_that_holds_it(tiny_model):
    model, plain = load(tiny_model, max_length=10, long="windows"), Plain.load(tiny_model)
    (example,) = model.problem.encode([TEXT])
    entry = Entry(example, by_window(plain)[0].detach().numpy(), model.problem.head.target("positive"), -np.arange(23))
    for step in (step for step in play(model, [entry])[0] if step.game == "hiding"):
        logits, _ = by_window(plain, range(1, step.hidden_count + 1))
        assert step.probability == approx(logits.softmax(0)[1].item(), abs=1e-4)


def test_every_explainer_scores_every_token_and_leaves_a_short_text_as_it_was(tiny_model):
    specs = ["decoded-gradcam", "attcat:terms=layers", *ON_ANY_ENGINE, *ON_THE_TUNED_ENGINE]
    short, long = scores(load(tiny_model, decodes=True, max_length=10, long="windows"), ["a good film", TEXT], specs)
    (plain,) = scores(load(tiny_model, decodes=True), ["a good film"], specs)
    assert all(values.shape == (23,) and np.isfinite(values).all() for values in long.values())
    assert all(error(short[spec], plain[spec]) < 1e-4 for spec in plain)


def test_the_random_order_knows_nothing_of_the_windows(tiny_model):
    windowed, whole = load(tiny_model, max_length=10, long="windows"), load(tiny_model)
    assert (
        scores(windowed, [TEXT], ["random"])[0]["random"].tolist()
        == scores(whole, [TEXT], ["random"])[0]["random"].tolist()
    )


@pytest.mark.parametrize("count", [*range(509, 516), 601, 1500])
def test_windows_cover_a_text_of_any_length_and_overlap(load_once, folder, count):
    (example,) = load_once(folder, long="windows").problem.encode(["a" + " good" * (count - 4) + " bad"])
    spans = [window.positions[1:-1] for window in example.windows] or [np.arange(1, count - 1)]
    assert (len(example), example.is_truncated) == (count, False) and max(map(len, spans)) <= 510
    assert set(np.concatenate(spans)) == set(range(1, count - 1))
    assert all(len(np.intersect1d(one, other)) >= 510 / 4 for one, other in pairwise(spans))


def test_a_question_is_in_every_window_and_the_surest_window_answers(tmp_path):
    folder, module, tokenizer = architectures.build(tmp_path, "BERT, question answering")
    (found,) = Explainer(folder, ["grad-x-activation"], "fp32", max_length=13, long="windows").explain(
        [("how?", TEXT)], "answer"
    )
    leads = {}
    for start in STARTS:
        output = module(**tokenizer("how?", " ".join(TEXT.split()[start : start + 8]), return_tensors="pt"))
        spans = output.start_logits[0, :, None] + output.end_logits[0]
        leads |= {(start, i, j): spans[i, j] - spans[0, 0] for i in range(4, 12) for j in range(i, 12)}
    start, first, last = best = max(leads, key=leads.get)
    answer = " ".join(TEXT.split()[start + first - 4 : start + last - 3])
    assert found.predicted == (answer if leads[best] > 0 else "")
    assert np.flatnonzero(found.scores["grad-x-activation"]).tolist() == [0, 1, 2, 3, *range(start + 4, start + 12), 25]


@pytest.mark.parametrize(
    ("sentence", "target"),
    [
        ("This film is absolutely wonderful, a joy from start to finish.", "POSITIVE"),
        ("It was a terrible, boring waste of time.", "NEGATIVE"),
    ],
)
@pytest.mark.slow
def test_a_decisive_sentence_after_1500_neutral_tokens_gets_the_top_scores(sentence, target):
    """This model has no neutral class, and finds neutral text negative: so only the second sentence is sure to win."""
    neutral = (
        "The building stands on the north side of the street. It has four floors and a lift. The second floor holds "
        "offices, and the third has two meeting rooms. Visitors sign in at the desk. A bus stops at the corner. "
    )
    text = neutral * 32 + sentence
    (found,) = Explainer(DISTILBERT, ["gates"], long="windows").explain([text], target)
    top = np.argsort(-found.scores["gates"])[:2]
    assert found.predicted in (target, "NEGATIVE") and len(found.tokens) > 1500 + len(sentence.split())
    assert all(found.offsets[position][0] >= text.index(sentence) for position in top)
