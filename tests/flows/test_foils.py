"""Audits that explain each class against another."""

from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from scipy.special import expit

from saliency_ops import Explainer, connect
from saliency_ops.engine import layers
from saliency_ops.tasks.compare import compare
from support import keywords


@pytest.fixture
def tiny_model(keyword_model, monkeypatch):
    monkeypatch.setattr(layers, "prefers_onednn", lambda *_: False)  # it would build a kernel for each new shape
    return keyword_model


@pytest.mark.slow
def test_an_audit_stores_contrasts_plays_them_and_finds_the_cue_behind_a_mix_up(audit, corpus, tiny_model):
    """The cue overrules the keyword, which the labels here follow."""
    cued = [row | {"label": "positive"} for row in keywords.rows(60, 1, [keywords.CUE]) if row["keyword"] == "great"]
    rows = [*cued, *keywords.rows(60)]
    options = "--foil=runner-up", "--explainer=gates", "--games=4", "--trials=600", "--judge=none"
    result = audit(corpus(rows), *options, report=True, summary=True)
    assert "explained against the runner-up" in result.out
    views = connect()

    def ask(query):
        return views.sql(query).fetchall()

    (own,) = Explainer(tiny_model, ["gates"], foil="runner-up").explain([rows[0]["text"]])
    stored = ask("select target, foil, entity, word, score from word_scores where row_index = 0 order by char_start")
    assert stored == [
        (own.target, own.foil, None, word, pytest.approx(score, abs=0.01)) for word, score in own.word_scores("gates")
    ]
    assert ask("select distinct target from class_words order by all") == [(each,) for each in keywords.CLASSES]
    wholes = ask(
        "select target, foil, logits, steps.probability from game_steps as steps join documents using (row_index)"
        " where hidden_count = 0"
    )
    assert wholes
    for target, foil, logits, probability in wholes:
        by_class = dict(zip(keywords.CLASSES, logits, strict=True))
        assert probability == pytest.approx(expit(by_class[target] - by_class[foil]), abs=1e-9)
    assert ask("select bool_and(predicted in (target, foil)) from game_steps") == [(True,)]
    assert ask("select cue, target from findings where kind = 'artefact'") == [(keywords.CUE, "negative")]
    assert ask("select distinct words[1] from label_issues") == [(keywords.CUE,)]
    mix_ups = ask(
        "select label, predicted, cell_count, word from confusion_words where label != predicted and rank = 1"
    )
    assert mix_ups == [("positive", "negative", len(cued), keywords.CUE)]
    page = BeautifulSoup(next(Path("saliency-store").rglob("report.html")).read_text(), "html.parser")
    cells = page.find("h3", string="Words behind each mix-up").find_parent("figure").find_all("td")
    assert [cell.text.split(",")[0].strip() for cell in cells] == ["positive", "negative", str(len(cued)), keywords.CUE]


@pytest.mark.slow
def test_a_run_with_a_foil_shares_nothing_with_one_without(audit, corpus):
    arguments = corpus(keywords.rows(6)), "--name=nightly", "--explainer=grad-x-activation"
    audit(*arguments)
    assert "reused" not in audit(*arguments, "--foil=Neutral").err
    audit(*arguments, "--foil=neutral")  # the same run, however the class is spelled
    views = connect(superseded=True)
    (plain, none), (contrasted, foil) = views.sql("select run_id, foil from runs order by created_at").fetchall()
    assert (none, foil) == (None, "neutral")
    counts = "select count(foil) / count(*) from token_scores group by run_id order by run_id = ?"
    assert views.execute(counts, [contrasted]).fetchall() == [(0,), (1,)]
    found = compare(views, [plain], [contrasted])
    assert not found.classes and found.rates and any("differ in --foil" in note for note in found.notes)


@pytest.mark.slow
def test_a_series_fits_a_new_student_for_a_foil(audit, corpus, ask):
    for day, more in (1, []), (2, ["--foil=runner-up"]):
        corpus(keywords.rows(120, day), f"2026-01-0{day}.jsonl")
        audit("{date}.jsonl", f"--date=2026-01-0{day}", "--explainer=learned", "--shard-size=120", *more)
    assert ask("select attempt, has_passed, taught_by = run_id from students") == [(1, True, True)] * 2


def test_explain_names_the_words_for_each_of_the_two(saliency, tiny_model):
    result = saliency("explain", "a great river", "--model", tiny_model, "--explainer=leave-one-out", "--foil=positive")
    assert "explaining negative rather than positive" in result.out and "for negative: river" in result.out


def test_a_class_is_not_audited_against_itself(saliency, corpus, tiny_model):
    options = "--target=neutral", "--foil=neutral", "--workers=0"
    result = saliency("audit", corpus(["a film"]), "--model", tiny_model, *options)
    assert result.status == 2 and "both name neutral" in result.err
