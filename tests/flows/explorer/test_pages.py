"""The explorer's pages, held against the rows that were audited and against the model itself."""

import csv
import io
import json

import pytest
import torch

from saliency_ops import connect
from support import keywords
from support.exploring import DAYS, MARKUP, rows_of, table, texts
from support.plain import Plain

pytestmark = pytest.mark.slow
ROWS = rows_of(DAYS[1])
CUED = [row for row in ROWS if keywords.CUE in row["text"].split()]


def ids(rows):
    return [row["id"] for row in rows]


def chances(model, text):
    plain = Plain.load(model)
    with torch.no_grad():
        return plain.module(**plain.tokenizer(text, return_tensors="pt")).logits.softmax(1)[0].tolist()


def shown_chances(page, side):
    return [float(each.split()[0]) for each in texts(page, f"#{side} .chances dd")]


def test_a_finding_opens_on_its_evidence_and_all_of_its_documents(visitor):
    overview = visitor.get("/")
    (problem,) = [each for each in overview.select(".problem") if "reads “river”" in each.get_text()]
    assert texts(problem, "h3")[0] in texts(visitor.get("report"), ".problem h3")
    page = visitor.get(problem.select_one("a.button")["href"])
    assert table(page, "#shortcuts")[0][:4] == ["river", "negative", "artefact", str(len(CUED))]
    assert texts(page, ".document .heading bdi") == ids(CUED)


def test_the_overview_lists_each_window_with_its_verdict_and_has_the_trend(visitor):
    runs, trend = (visitor.get(each["data-later"]) for each in reversed(visitor.get("/").select("[data-later]")))
    assert texts(runs, ".runs b") == [DAYS[1], DAYS[0]]
    assert texts(runs, ".outcome")[0].startswith(texts(visitor.get("/"), ".verdict")[0])
    assert [row[:2] for row in table(trend)] == [[DAYS[1], "84"], [DAYS[0], "84"]]


@pytest.mark.parametrize(
    ("filters", "fits"),
    [
        ({}, lambda row: True),
        ({"text": "GREAT"}, lambda row: "great" in row["text"]),
        ({"text": "02-17"}, lambda row: row["id"] == "02-17"),
        ({"text": "' or true --"}, lambda row: False),
        (
            {"label": "neutral", "column": "desk", "value": "=south"},
            lambda row: (row["label"], row["desk"]) == ("neutral", "=south"),
        ),
        ({"only": "wrong", "cue": "River"}, lambda row: row in CUED and row["label"] != "negative"),
        ({"cue": "the film"}, lambda row: " the film " in f" {row['text']} "),
        ({"cue": "river + plot"}, lambda row: {"river", "plot"} <= set(row["text"].split())),
        ({"cue": "/^good/"}, lambda row: row["text"].startswith("good")),
        ({"cue": "awful", "towards": "positive"}, lambda row: False),
        ({"slice": "desk = north", "text": "ok"}, lambda row: row["desk"] == "north" and "ok" in row["text"]),
    ],
)
def test_a_filter_selects_exactly_its_documents(visitor, filters, fits):
    assert visitor.ids(**filters) == ids(filter(fits, ROWS))


def test_dates_take_in_the_other_windows(visitor):
    earlier = [row for row in rows_of(DAYS[0]) if "dull" in row["text"]]
    assert visitor.ids(text="dull", until=DAYS[0]) == ids(earlier)
    assert visitor.ids(text="dull", since=DAYS[0]) == ids([row for row in ROWS if "dull" in row["text"]] + earlier)
    assert visitor.ids(since="2030-01-01") == []


def test_a_push_is_the_words_score_for_that_class(visitor, series):
    pushes = connect(series / "store").execute(
        """select doc_id from word_scores where word = 'river' and target = 'negative' and method = 'gates'
        and doc_id like '02-%' group by doc_id having sum(score) > 0 order by sum(score) desc"""
    )
    expected = [doc_id for (doc_id,) in pushes.fetchall()]
    assert len(expected) > 8 and visitor.ids(cue="river", towards="negative", order="push") == expected


def test_a_selection_gives_its_top_words_its_sql_and_a_file(visitor, series):
    filters = {"cue": "river", "column": "desk", "value": "=south"}
    expected, page = [row for row in CUED if row["desk"] == "=south"], visitor.get("documents", **filters)
    assert texts(visitor.get(page.select_one("aside [data-later]")["data-later"]), ".word")[0] == "river"
    shown = connect(series / "store").sql(page.select_one("aside pre").get_text())
    assert [doc_id for (doc_id,) in shown.select("doc_id").fetchall()] == ids(expected)
    as_csv, as_json = (visitor.client.get(link["href"]).data for link in page.select("a[download]"))
    assert [row["text"] for row in csv.DictReader(io.StringIO(as_csv.decode("utf-8-sig")))] == [
        row["text"] for row in expected
    ]
    assert [row["meta"] for row in json.loads(as_json)] == [{"desk": "=south"}] * len(expected)


def test_two_explainers_are_side_by_side(visitor):
    (card,) = visitor.get("documents", text="02-17", beside="grad-x-activation").select(".document")
    assert [each.partition(":")[0] for each in texts(card, "h5")] == ["gates", "grad-x-activation"]
    assert texts(card, ".passage") == [ROWS[17]["text"]] * 2


def test_a_words_page_has_its_effect_by_class_slice_and_window(visitor):
    page = visitor.get("word", cue="River")
    by_class, by_slice = (table(figure) for figure in page.select("figure")[:2])
    assert by_class[0][:2] == ["negative", str(len(CUED))]
    assert {row[0]: row[2] for row in by_slice} == {"desk = north": "7", "desk = =south": "7"}
    shares = json.loads(page.select_one(".chart script").get_text())["data"]["values"]
    for day, point in zip(DAYS, sorted(shares, key=lambda each: each["window"]), strict=False):
        negative = [row for row in rows_of(day) if row["label"] == "negative" or keywords.CUE in row["text"]]
        assert (point["window"], point["share"]) == (day, pytest.approx(14 / len(negative), abs=0.02))
    assert set(texts(page, ".document .heading bdi")) < set(ids(CUED))
    assert "No explained document" in visitor.get("word", cue="zebra").get_text()


def test_a_word_that_is_clicked_away_gives_the_models_prediction_without_it(visitor, keyword_model):
    row = next(each for each in CUED if each["label"] == "positive")
    form = visitor.get(f"documents/{ROWS.index(row)}").select_one("#edited form")
    (button,) = [each for each in form.select("button") if each.get_text() == "river"]
    page, left = visitor.get(form["action"], word=button["value"]), " ".join(row["text"].replace("river", "").split())
    assert page.select_one("textarea").get_text().lstrip("\n") == left
    assert shown_chances(page, "audited") == pytest.approx(chances(keyword_model, row["text"]), abs=1e-3)
    assert shown_chances(page, "edited") == pytest.approx(chances(keyword_model, left), abs=1e-3)
    assert "predicted positive" in texts(page, "#edited .heading")[0]


def test_an_unchanged_text_gets_its_stored_colours_and_an_empty_one_a_message(visitor):
    page = visitor.get("documents/5", text=ROWS[5]["text"], explainer="grad-x-activation")
    stored, anew = (
        [(each["class"], each.get_text()) for each in page.select(f"#{side} mark")] for side in ("audited", "edited")
    )
    assert stored and stored == anew
    assert texts(visitor.get("documents/5", text=" "), "#edited .failure") == ["Nothing is left for the model to read."]


def test_a_cue_of_ones_own_is_tried_on_the_texts_that_lack_it(visitor):
    cued, harmless = (table(visitor.get("word/trial", cue=cue))[0] for cue in ("river", "town"))
    others = [row for row in ROWS if row["label"] != "negative" and row not in CUED]
    assert cued[0] == "negative" and abs(int(cued[1]) - len(others)) <= 1
    assert int(cued[2].partition("%")[0]) > 90 and int(harmless[2].partition("%")[0]) < 10


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("documents", {"text": MARKUP}),
        ("documents", {"predicted": MARKUP, "slice": MARKUP, "order": MARKUP}),
        ("documents/3", {}),
        ("documents/3", {"text": MARKUP}),
        ("word", {"cue": MARKUP}),
        ("sql", {"q": f'select text as "<img>" from documents -- {MARKUP}'}),
    ],
)
def test_markup_stays_text(visitor, path, arguments):
    page = visitor.get(path, 400 if "order" in arguments else 200, **arguments)
    assert not page.select("img") and "onerror" in page.get_text()


@pytest.mark.parametrize(
    ("path", "arguments", "status", "message"),
    [
        ("/runs/0123", {}, 404, "no finished run 0123"),
        ("documents/84", {}, 404, "no such document"),
        ("finding", {"kind": "drift"}, 404, "no such finding"),
        ("documents", {"since": "Monday"}, 400, "since cannot be 'Monday'"),
        ("documents", {"towards": "negative"}, 400, "Name the word"),
        ("documents", {"cue": "/(?<=a)b/"}, 400, "cannot use this pattern"),
        ("documents/1", {"explainer": "gate"}, 400, "no explainer 'gate'"),
        ("documents/1/without", {"word": "1-0-3"}, 400, "names no word"),
    ],
)
def test_a_bad_address_names_its_fault(visitor, path, arguments, status, message):
    assert message in texts(visitor.get(path, status, **arguments), ".failure")[0]
