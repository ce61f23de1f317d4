"""Every page opens on every kind of run."""

import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest

from support import architectures, taggers, tiny
from support.exploring import Visitor, texts

pytestmark = pytest.mark.slow
FORMAT_1 = Path(__file__).parents[2] / "sql" / "stores" / "format-1"


def test_the_first_releases_store_opens(tmp_path):
    visitor = Visitor(shutil.copytree(FORMAT_1, tmp_path / "store"))
    first = visitor.get("documents").select_one(".document")
    page = visitor.get(first.select_one(".open")["href"])
    assert texts(page, "#audited .passage") == texts(first, ".passage") != []


def test_two_models_are_side_by_side(audit, corpus, tiny_models, ask):
    for family in "roberta", "bert":
        audit(corpus(tiny.reviews()[:5]), "--model", tiny_models(family), "--explainer=grad-x-activation")
    (other, predicted), _ = ask(
        "select run_id, predicted from documents join runs using (run_id) where row_index = 2 order by created_at"
    )
    visitor = Visitor("saliency-store")
    card = visitor.get("documents", beside=other).select(".document")[2]
    assert texts(card, ".passage") == [tiny.reviews()[2]] * 2 and f"predicted {predicted}" in texts(card, ".heading")[1]
    assert texts(visitor.get("documents/2"), "#others .passage") == [tiny.reviews()[2]]


def test_a_pruned_run_still_shows_and_predicts_its_texts(audit, corpus, saliency):
    audit(corpus(tiny.reviews()[:5]), "--explainer=grad-x-activation")
    assert saliency("prune", "--keep-tokens=0", "--grace=0").status == 0
    visitor = Visitor("saliency-store")
    assert texts(visitor.get("documents"), ".passage") == list(tiny.reviews()[:5])
    assert "predicted" in texts(visitor.get("documents/0", text="a good film"), "#edited .heading")[0]
    assert "keeps no scores" in visitor.get("documents", 400, cue="film", towards="positive").get_text()


@pytest.mark.parametrize("kind", ["multi-label", "regression", "answers", "entities", "foil"])
def test_each_head_is_shown_edited_and_labelled_in_its_own_way(kind, audit, corpus, ask, keyword_model, tmp_path):
    rows, options = [{"text": text} for text in tiny.reviews()[:6]], ["--explainer=grad-x-activation"]
    if kind == "answers":
        rows = [{"question": "what was it ?", "context": row["text"]} for row in rows]
        options += ["--model", architectures.build(tmp_path, "BERT, question answering")[0]]
    elif kind == "foil":
        options += ["--model", keyword_model, "--foil=runner-up"]
    else:
        options += ["--model", taggers.build(tmp_path / "tagger")] if kind == "entities" else [f"--head={kind}"]
        options += ["--model", tiny.build(tmp_path, classes=["score"])] if kind == "regression" else []
    audit(corpus(rows), *options)
    ((row,),) = ask("select min(row_index) from word_scores")
    visitor, own = Visitor("saliency-store"), list(rows[row].values())
    link = visitor.get("documents").select(".document .open")[row]["href"]
    page = visitor.get(f"{link}&{urlencode(dict(zip(('text', 'pair'), own, strict=False)))}")
    stored, anew = (list(map(str, page.select(f"#{side} .passage mark"))) for side in ("audited", "edited"))
    assert texts(page, "#audited .passage") == own and stored and stored == anew
    forms = {"multi-label": ({"class": [0, 1]}, "negative, positive"), "regression": ({"value": "0.5"}, "0.5")}
    form, label = forms.get(kind, ({"class": 0}, "negative" if kind == "foil" else None))
    visitor.post(f"documents/{row}/label", 200 if label else 400, **form)
    assert ask(f"select label from documents where row_index = {row}") == [(label,)]


def test_an_image_is_shown_with_its_heat_map(audit, tmp_path):
    (tmp_path / "photos").mkdir()
    architectures.picture(0).save("photos/a.png")
    audit("photos", "--model", architectures.build(tmp_path / "vit", "ViT")[0], "--explainer=rollout")
    visitor = Visitor("saliency-store")
    for page in visitor.get("documents"), visitor.get("documents/0"):
        assert [each["alt"].split()[0] for each in page.select("img")] == ["The", "For"] and not page.textarea


def test_a_long_document_starts_with_its_weightiest_sentences(audit, corpus, ask):
    sentences = [f"{text.capitalize().rstrip(' .!?')}." for text in tiny.reviews()[:14]]
    audit(corpus([" ".join(sentences)]), "--explainer=grad-x-activation", "--long=windows")
    expected = ask("select sentence from sentence_scores order by abs(score) desc limit 5")
    assert texts(Visitor("saliency-store").get("documents/0"), "#sentences mark") == [each for (each,) in expected]


def test_spaces_in_a_class_line_breaks_and_skipped_rows(audit, corpus, ask, tmp_path):
    rows = [{"id": 0, "text": "a good\r\nfilm (really)"}, {"id": 1, "text": " "}]
    audit(corpus(rows), "--id=id", "--model", tiny.build(tmp_path, classes=(" a", " b")), "--explainer=rollout")
    visitor, ((predicted,),) = Visitor("saliency-store"), ask("select predicted from documents where row_index = 0")
    assert visitor.ids(predicted=predicted) == visitor.ids(text="Good film (") == ["0"]
    assert texts(visitor.get("documents"), ".heading")[1].startswith("1 · skipped: ")
