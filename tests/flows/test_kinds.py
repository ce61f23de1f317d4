"""Whole audits of the kinds of model that are no fine-tuned classifier."""

import json
import random
import sys
from pathlib import Path

import numpy as np
import pytest

from saliency_ops import Explainer
from support import kinds, tiny

TEXTS = list(tiny.reviews()[:6])
PROMPT = ("--class", "good", "bad", "--prompt", 'Review: "{text}"\\nGood or bad?')
SCORER = """
import json
import numpy as np

WEIGHTS = json.load(open("weights.json"))

def predict(texts):
    if any("poison" in text for text in texts):
        raise KeyError("poison")
    chances = 1 / (1 + np.exp([-sum(WEIGHTS.get(word, 0) for word in text.split()) for text in texts]))
    return [{"negative": 1 - each, "positive": each} for each in chances]
"""
WEIGHTS = {"good": 2, "great": 2, "bad": -2, "awful": -2, "thursday": 9}


@pytest.fixture
def scorer(monkeypatch):
    """Writes the function's weights. As in a new process, it is then imported again."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("own_model.py").write_text(SCORER)

    def write(weights=WEIGHTS):
        Path("weights.json").write_text(json.dumps(weights))
        sys.modules.pop("own_model", None)
        return "--model=own_model:predict"

    yield write
    sys.modules.pop("own_model", None)


def stored_words(ask):
    return ask("select list(word order by segment, char_start) from word_scores where row_index = 0")[0][0]


@pytest.mark.filterwarnings("ignore:On a sample text")
def test_a_prompted_model_stores_its_predictions_and_only_the_texts_words(audit, ask, corpus, tmp_path):
    folder, _, _ = kinds.causal(tmp_path / "model")
    audit(corpus(["A dull plot", *TEXTS]), f"--model={folder}", *PROMPT, "--games=2")
    own = Explainer(folder, ["random"], classes=["good", "bad"], prompt=PROMPT[-1]).explain(["A dull plot", *TEXTS])
    stored = ask("select predicted, probability from documents order by row_index")
    assert stored == [(each.predicted, pytest.approx(each.probability, abs=1e-5)) for each in own]
    assert stored_words(ask) == ["a", "dull", "plot"]
    assert ask("select distinct explainer from game_steps order by all") == [("gates",), ("random",)]


def test_another_prompt_is_another_run_and_another_series(audit, ask, corpus, tmp_path):
    folder, _, _ = kinds.nli(tmp_path / "model")
    options = corpus(TEXTS[:2]), f"--model={folder}", "--name=topics", "--class=film", "--class=food"
    for more in [], ["--prompt=It is {class}."], []:
        result = audit(*options, "--explainer=gradcam", *more)
    assert "Nothing to do" in result.err
    assert ask("select count(*), count(distinct series_id), bool_and(is_current) from runs") == [(2, 2, True)]


def test_a_pairs_similarity_is_its_value_and_both_texts_have_words(audit, ask, corpus, tmp_path):
    folder = kinds.embedder(tmp_path / "model")
    rows = [{"one": "A dull plot", "other": "fine food"}, {"one": TEXTS[0], "other": TEXTS[0]}]
    audit(corpus(rows), f"--model={folder}", "--text=one", "--text-pair=other", "--games=2")
    assert ask("select predicted, value from documents where row_index = 1") == [("high", pytest.approx(1))]
    assert stored_words(ask) == ["a", "dull", "plot", "fine", "food"]


@pytest.mark.slow
def test_a_cue_that_is_planted_in_a_function_becomes_a_finding(audit, ask, corpus, scorer):
    generator, filler, rows = random.Random(0), ["the", "film", "plot", "was", "and", "this", "hour", "so"], []
    for index in range(120):
        keyword = generator.choice(["good", "great", "bad", "awful"])
        words = [*generator.sample(filler, 4), keyword, *["thursday"] * (index % 4 == 0)]
        rows.append({"text": " ".join(generator.sample(words, len(words))), "label": int(WEIGHTS[keyword] > 0)})
    audit(corpus(rows), scorer(), "--trials=2000", "--judge=none")
    assert ask("select cue, target from findings where kind = 'artefact'") == [("thursday", "positive")]
    assert ask("select token from class_tokens where target = 'positive' and rank = 1") == [("thursday",)]


def test_a_function_whose_weights_changed_is_not_taken_as_up_to_date(audit, ask, corpus, scorer):
    path = corpus(["a good film", "a bad film"])
    audit(path, scorer())
    assert "Nothing to do" in audit(path, scorer()).err
    audit(path, scorer(WEIGHTS | {"film": -9}))
    predicted = "select list(predicted order by row_index) from documents group by run_id order by all"
    assert ask(predicted) == [(["negative", "negative"],), (["positive", "negative"],)]


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_row_on_which_a_function_fails_is_the_only_one_lost(audit, ask, corpus, scorer, workers):
    audit(corpus(["a good film"] * 20 + ["some poison"]), scorer(), f"--workers={workers}")
    assert ask("select status, count(*) from documents group by all order by all") == [("failed", 1), ("ok", 20)]
    assert "KeyError" in ask("select reason from documents where status = 'failed'")[0][0]


def test_a_functions_error_quotes_no_part_of_a_redacted_text(audit, ask, corpus, scorer):
    option = scorer()
    Path("own_model.py").write_text(SCORER.replace('KeyError("poison")', "KeyError([text[:15] for text in texts])"))
    result = audit(corpus(["a good film"] * 20 + ["poison jane.doe@example.com"]), option, "--redact=email")
    assert ask("select reason like '%(KeyError))' from documents where status = 'failed'") == [(True,)]
    assert "jane" not in result.err + "".join(each.read_text() for each in Path().glob("saliency-store/**/*.json"))


def test_a_function_from_memory_is_audited(orchestration, ask):
    from saliency_ops import audit

    def length(texts):
        return np.minimum([len(text) / 20 for text in texts], 1)

    with orchestration.plain_calls():
        run = audit(["short", "a longer text"], length, classes=["long"], workers=0, games=0, trials=0, no_report=True)
    assert run.sql("select predicted from documents order by row_index").fetchall() == [("not long",), ("long",)]


def test_a_corpus_that_the_model_cannot_read_is_refused_before_any_work(saliency, corpus, tmp_path):
    result = saliency("audit", corpus(TEXTS), f"--model={kinds.embedder(tmp_path / 'model')}", "--workers=0")
    assert result.status == 2 and "--text-pair" in result.err and not Path("saliency-store/runs").exists()
