"""Where the budget goes, with a stand-in for the model whose log-odds are the sum of its words' weights."""

from types import SimpleNamespace

import numpy as np
import pytest

from saliency_ops.evaluation.cue_evidence import evidence_of
from saliency_ops.evaluation.cue_trials import Cue, Trials
from saliency_ops.evaluation.interventions import Document
from saliency_ops.problems.base import Problem
from saliency_ops.problems.classes import SingleLabel
from saliency_ops.problems.cues import END, Phrase
from saliency_ops.problems.texts import Texts
from support import tiny

WEIGHTS = {"bad": -2, "river": 9, "town": 3, "news": 0, "good": 9, "library": 4.5}


@pytest.fixture
def tried(monkeypatch):
    """A host has one to four times "bad", so a weight of 3 flips a quarter of them."""
    inputs, predicted = Texts(tiny.wordpiece_tokenizer(), 64), []

    def outputs(model, variants):
        predicted.extend(variants)
        kept = (np.array(inputs.tokens(each.example))[each.kept(False)] for each in variants)
        return [np.array([0, sum(WEIGHTS.get(token, 0) for token in tokens)], np.float32) for tokens in kept]

    def documents(texts):
        return [Document.of(row, example, inputs) for row, example in enumerate(inputs.encode(texts))]

    def run(links, budget=2000, matches=None):
        typed = {word: word for word in links} | (matches or {})
        cues = [
            Cue([word], documents([f"bad {typed[word]}"] * 40), [[Phrase(typed[word], END)]], link)
            for word, link in links.items()
        ]
        hosts, model = documents(["bad " * (1 + row % 4) for row in range(96)]), SimpleNamespace()
        model.problem, judge = Problem(inputs, SingleLabel(["no", "yes"])), SimpleNamespace()
        judge.stand_ins = lambda word, count: ["film", "library"]
        (trials := Trials(model, "yes", hosts, ["the"], judge, budget, "0")).run(cues)
        return cues, trials, len(predicted)

    monkeypatch.setattr("saliency_ops.evaluation.cue_trials.finite_outputs", outputs)
    return run


def test_trials_go_to_the_cues_that_are_in_doubt(tried):
    cues, _, _ = tried({"news": 0, "good": 5, "river": 0, "town": 0})
    found = [(len(cue.insertions), len(cue.removals), cue.flip_rate) for cue in cues]
    assert found == [(12, 4, 0), (24, 4, 1), (48, 32, 1), (96, 32, 0.25)]


@pytest.mark.parametrize("budget", [0, 30, 100, 250])
def test_the_budget_is_never_overdrawn(tried, budget):
    assert budget - 48 <= tried({"news": 0, "good": 5, "river": 0, "town": 0}, budget)[2] <= budget


def test_the_evidence_is_measured_in_the_same_hosts(tried):
    (river, town, news), trials, _ = tried({"river": 0.1, "town": 0, "news": 0})
    found, by_host = evidence_of(river, trials)
    assert (found.stand_ins, found.link, found.form) == (["library", "film"], 0.1, "word")
    assert {(each.rise, each.lead, each.neutral_flips) for each in by_host.values()} == {(9, 9, False)}
    assert [each.stand_in_rise for each in by_host.values()] == [4.5] * 8 + [None] * 40
    assert [each.flips_if_clear for each in by_host.values()] == [None, None, True, True] * 12
    assert {each.lead for each in evidence_of(news, trials)[1].values()} == {0}
    assert {each.flips_if_clear for each in evidence_of(town, trials)[1].values()} == {None, False}


def test_a_pattern_is_tried_like_the_word_that_it_matches(tried):
    cues, _, _ = tried({r"/new\w+/": 0, r"/goo\w+/": 5}, matches={r"/new\w+/": "news", r"/goo\w+/": "good"})
    assert [(len(cue.insertions), len(cue.removals)) for cue in cues] == [(12, 4), (24, 4)]
