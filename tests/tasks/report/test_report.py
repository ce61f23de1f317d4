"""What a report says, on stores worked out by hand."""

import random
from importlib.metadata import version
from math import log

import pytest
from pytest import approx

from saliency_ops import connect, sql
from saliency_ops.tasks.report import ReportInputs, publish_report, render_report
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import Store, newest_manifest
from saliency_ops.tasks.store.manifest import append_manifest
from support import stores
from support.pages import Page
from support.stores import curve, document, write_run
from support.verdicts import finding, pretend, shortcut

DOCUMENTS = [
    *(document("a good film" + " !" * k, "a", [0, k, 1] + [0] * k, "a", {"topic": "x"}) for k in range(1, 7)),
    *[document("thursday news", "a", [2, -1], "b", {"topic": "y"})] * 5,
    *[document("bad film", "b", [3, 1], "b", {"topic": "x"})] * 8,
    document("bad zebediah library", "b", [45, 90, -10], "b", {"topic": "secret"}),
]
FREQUENCIES = {"a": 9, "library": 5}  # of 9 documents, so that every other word has an IDF of ln 10
# On three documents of class a, gates restores the class at once and random never; hiding tells them apart in none.
GAMES = [
    step
    for row in range(3)
    for explainer, revealed in [("gates", "baa"), ("random", "bbb")]
    for step in curve(row, explainer, "revealing", revealed) + curve(row, explainer, "hiding", "aab")
]


def report(root, min_doc_count=None):
    return Page(render_report(ReportInputs.of(Store.at(root), "run", min_doc_count)))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("store"), DOCUMENTS, GAMES, frequencies=FREQUENCIES)


@pytest.fixture(scope="module")
def page(store):
    return report(store)


def test_the_verdict_is_followed_by_a_sentence_from_each_section(page):
    assert page.sections()[0] == "findings"
    assert page.notes() == [
        "For a the model relies most on good, thursday and film.",
        "For b the heaviest of the words that can be listed are bad and film."
        " Once rare words are counted, they rank from 2 to 3.",  # zebediah, in one document, weighs more
        "The model predicts a for 55% and b for 45% of the documents. It is right on 75% of 20 labelled documents.",
        "Wrong predictions of a lean on thursday at least twice as much as right ones do.",
        "Among the values of topic that are shown, the accuracy runs from 0% of 5 for y to 100% of 14 for x.",
        "The scores come from gates, which beats a random order in one of the two games on 3 documents.",
        "The two classes share 5% of their top 20 tokens.",
        "Every row was explained in full.",
    ]


def test_bars_and_clouds_hold_the_weights(page):
    expected = [{"good": 21, "thursday": 10, "film": 6}, {"bad": 69, "film": 8}]
    for kind in "Top words", "Word cloud":
        shown = [{row["word"]: row["weight"] / log(10) for row in rows} for rows in page.charts(kind)]
        assert shown == [approx(each, rel=1e-3) for each in expected]


def test_the_tables_hold_the_counts(page):
    assert page.rows("predictions") == [
        ["a", "11", "55%", "5", "54.5%", "100%"],
        ["b", "9", "45%", "0", "100%", "64.3%"],
    ]
    assert page.rows("slices") == [
        ["y", "5", "5", "0% 0 to 43", "thursday", ""],
        ["x", "14", "14", "100% 78 to 100", "good film", "bad film"],
    ]
    assert [(row[0], row[2][:5], row[3][:5], row[4]) for row in page.rows("faithfulness")] == [
        ("gates", "0.750", "0.750", "better in one game"),
        ("random", "0.000", "0.750", ""),
    ]
    assert page.texts(".tokens .term") == ["film"]


def test_a_slice_has_wilsons_interval(page):
    """For n of n it starts at n / (n + z²), and for 0 of n it ends at z² / (n + z²)."""
    y, x, _ = page.charts("Accuracy by slice")[0]
    assert (x["ci_low"], y["ci_high"]) == approx((14 / (14 + 1.96**2), 1.96**2 / (5 + 1.96**2)), abs=1e-3)


def test_the_curves_have_randoms_beside_them(page):
    assert [(row["explainer"], row["value"]) for row in page.charts("Revealing")[0]] == [
        *(("gates", value) for value in (0, 1, 1)),
        *[("random", 0)] * 3,
    ]


def test_a_word_leads_to_the_documents_in_which_it_scored_highest(page):
    assert page.passages("good") == ["a good film" + " !" * k for k in (6, 5, 4, 3, 2)]


def test_a_rare_word_is_in_no_list_but_is_quoted_as_typed(page, store):
    assert "zebediah" not in str(page.charts("Word cloud")) and "secret" not in str(page.soup)
    assert page.passages("bad")[0] == "bad zebediah library"
    card = next(each for each in page.soup(class_="passage") if "library" in each.get_text())
    assert [mark["class"] for mark in card("mark")] == [["f4"], ["f9"], ["a1"]]
    assert report(store, min_doc_count=1).passages("zebediah") == ["bad zebediah library"]


def test_every_figure_shows_sql_that_runs(page, store):
    views = connect(store)
    for figure in page.soup.select("figure"):
        queries = [each.get_text() for each in figure.select(".sql pre")]
        assert queries and all(views.execute(query).fetchall() for query in queries), figure.h3


def test_each_cue_has_its_verdict_and_evidence_and_a_rare_one_is_left_out(store, monkeypatch):
    tag = {"form": "markup", "place": "start", "reason": "It is a tag.", "effect": 3.21, "link": 0.44}
    tag |= {"clear_flip_rate": 0.4, "stand_ins": ["(ap)", "(upi)"], "stand_in_effect": 0.05}
    cues = [
        shortcut("good", "fair", 0.8, is_accepted=True, label_share=0.75, label_skew=0.5),
        shortcut("thursday", "unsure", 0.3),
        shortcut("(afp) afp -", "artefact", 0.2, **tag),
        shortcut("zebediah", "fair", 0.5, doc_count=2),
    ]
    pretend(monkeypatch, shortcuts=cues)
    page = report(store)
    assert page.rows("shortcuts") == [
        ["(afp) afp -", "a", "artefact", "5", "30% 20 to 40", ""],
        ["thursday", "a", "unsure", "5", "40% 30 to 50", ""],
        ["good", "a", "accepted", "5", "90% 80 to 100", ""],
    ]
    first, _, last = (" ".join(each.split()) for each in page.texts(".evidence"))
    assert first == (
        "It is a tag. Form: markup, at the start. Effect: +3.2. It flips 40% of clear texts. Link: 0.4."
        " Stand-ins: (ap), (upi), with up to 5% of its effect."
    )
    assert last.endswith("75% of its documents have this label, +50 points on the corpus.")
    assert page.texts("#shortcuts button.word") == ["thursday", "good"]
    assert "thursday turns 40% of other texts into a." in page.texts(".undecided")[0]


@pytest.mark.slow
def test_an_example_says_what_its_trial_changed(tmp_path, monkeypatch):
    """The cue flips row 12, which gains it, and row 6, which loses it."""
    cues = [
        {"cue": 1, "target": "a", "row_index": 6, "words": ["thursday"], "weight": 5},
        {"cue": 1, "target": "a", "row_index": 6, "action": "removal", "is_flipped": True},
        {"cue": 1, "target": "a", "row_index": 12, "action": "insertion", "is_flipped": True},
    ]
    swap = {"row_index": 0, "identity": "gender", "counterpart": "she", "predicted_classes": ["a"]}
    tables = {
        "swaps": [swap | {"swapped_classes": ["b"]}],
        "rereadings": [{"row_index": 1, "whole_predicted": "b", "whole_classes": ["b"]}],
    }
    found = [
        finding("A cue.", cue="thursday", examples=[6, 12]),
        finding("A swap.", kind="identity", cue="gender", examples=[0]),
        finding("A cut.", kind="truncation", examples=[1]),
    ]
    pretend(monkeypatch, findings=found)
    assert report(write_run(tmp_path, DOCUMENTS, cues=cues, tables=tables)).texts(".remark") == [
        "Without the cue, it is no longer a.",
        "With the cue put in, it becomes a.",
        "With “she” swapped in, it becomes b.",
        "Read in full, it becomes b.",
    ]


def test_a_run_with_no_labels_no_games_and_no_common_word_says_so(tmp_path):
    page = report(write_run(tmp_path, [document("good film", "a", [1, 2])]))
    assert page.notes() == [
        "! No word that speaks for a class is in at least 3 documents of it. Audit more rows.",
        "! No games were played, so nothing here shows that the explanations are faithful.",
        "The model predicts a for 100% of the documents.",
        "Every row was explained in full.",
    ]


def test_errors_without_words_are_put_down_to_the_target_if_it_left_out_predictions(tmp_path):
    wrong = [document("good film", "a", [1, 2], "b")]
    for targets, is_named in (["label"], True), (["label", "predicted"], False):
        store = write_run(tmp_path / str(is_named), wrong, settings={"target": targets})
        assert ("Add --target predicted" in render_report(ReportInputs.of(Store.at(store), "run"))) == is_named


def test_an_explainer_no_better_than_random_and_swapped_labels_are_warnings(tmp_path):
    documents = [document("good", "a", [1], "b"), document("bad", "b", [1], "a")] * 6
    games = [
        step
        for row in range(3)
        for explainer in ("gates", "random")
        for game in ("hiding", "revealing")
        for step in curve(row, explainer, game, "ab")
    ]
    assert report(write_run(tmp_path, documents, games)).notes()[:2] == [
        "! The labels look swapped: accuracy would be 1.000 with --label-map=a=b --label-map=b=a",
        "! gates is not clearly better than a random order on 3 documents, so treat its explanations with caution.",
    ]


def test_a_large_run_is_sampled_for_its_texts_but_not_for_its_totals(store, page, monkeypatch):
    monkeypatch.setattr("saliency_ops.tasks.report.context._SAMPLED_TOKENS", 25)  # of 108
    sampled = report(store)
    assert "From a sample of one document in 5." in sampled.texts("#errors figcaption p")[1]
    assert sampled.charts("Top words") == page.charts("Top words")
    assert sampled.rows("predictions") == page.rows("predictions")
    assert 0 < len(sampled.passages("bad")) < 5 and all(template.p for template in sampled.soup("template"))


@pytest.mark.slow
def test_many_classes_of_dense_text_stay_under_5_mb_and_every_word_keeps_a_document(tmp_path):
    """Each character is a word with a colour of its own, and there are more classes than are shown."""
    generator, classes = random.Random(0), [f"class {number}" for number in range(14)]
    characters = [chr(0x20000 + number) for number in range(40)]
    documents = [
        document(" ".join(generator.choices(characters, k=250)), name, [generator.uniform(0.5, 1) for _ in range(250)])
        for name in classes * 6
    ]
    html = render_report(ReportInputs.of(Store.at(write_run(tmp_path, documents, classes=classes)), "run"))
    assert 4_500_000 < len(html.encode()) < 5_000_000
    assert "the 12 largest of 14 explained classes" in html
    assert html.count("<template") == 12 * 30 and '"></template>' not in html


@pytest.mark.slow
def test_a_stored_report_is_replaced_only_when_its_run_has_changed(tmp_path):
    store, path = Store.at(write_run(tmp_path, DOCUMENTS[:1])), tmp_path / "runs/run/report.html"
    assert publish_report(store, "run") == str(path)
    first = path.stat().st_ino
    publish_report(store, "run")
    assert path.stat().st_ino == first
    append_manifest(
        store, "run", lambda old: old.model_copy(update={"run": old.run.model_copy(update={"audit": "new"})})
    )
    assert not path.exists()
    publish_report(store, "run")
    assert Page(path.read_text()).texts("h1") == ["new"]


@pytest.mark.slow
def test_a_stored_report_is_written_again_when_the_findings_are_defined_anew(tmp_path, monkeypatch):
    store, path = Store.at(write_run(tmp_path, DOCUMENTS[:1])), tmp_path / "runs/run/report.html"
    publish_report(store, "run")
    defined = sql.definitions()
    monkeypatch.setattr(sql, "definitions", lambda: f"{defined}\n-- a new kind of finding\n")
    pretend(monkeypatch, findings=[finding("It reads the date.")])
    publish_report(store, "run")
    assert Page(path.read_text()).verdict() == "1 problem"


def test_a_report_from_before_contact_details_were_masked_is_written_again(tmp_path):
    store, path = Store.at(write_run(tmp_path, DOCUMENTS[:1])), tmp_path / "runs/run/report.html"
    released = short_hash([newest_manifest(store, "run").model_dump_json()], 3, version("saliency-ops"))
    path.write_text(f'<!doctype html><meta name="source" content="{released}">jane@example.com')
    publish_report(store, "run")
    assert "jane@example.com" not in path.read_text()


def test_an_answer_is_underlined_in_its_passage_and_not_repeated_in_the_heading(tmp_path, monkeypatch):
    answered = {"answer_start": 5, "answer_end": 9, "token_segments": [1] * 4, "text_pair": "good film"}
    monkeypatch.setattr(stores, "_row", lambda *given, row=stores._row: row(*given) | answered)
    page = report(write_run(tmp_path, [document("good film", "a", [1, 2], "b")], head="question-answering"))
    assert page.texts("#examples .heading") == ["d0 · predicted an answer (0.75) wrong"]
    assert page.texts("#examples .passage u") == ["film"]
