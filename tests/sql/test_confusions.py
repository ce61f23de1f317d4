"""The words of each cell of the confusion matrix, on tables worked out by hand."""

from math import log

import pytest

from saliency_ops import connect
from saliency_ops.tasks.store.manifest import amend_manifest
from saliency_ops.tasks.store.store import Store
from support import stores
from support.stores import document, write_run

WORDS = """select label, predicted, word, cell_count, doc_count, contrast_count, score, weight from confusion_words
    order by label, predicted, rank"""


@pytest.mark.slow
def test_a_cell_sums_its_own_documents_and_weighs_their_words_by_idf(tmp_path):
    documents = [
        document("the news news", "a", [3, 1, 2], label="b"),
        document("the film", "a", [3, -1], label="b"),
        document("news", "a", [7], label="a"),
        document("news", "a", [50]),
    ]
    views = connect(write_run(tmp_path, documents, frequencies={"the": 9, "news": 4}))
    assert views.sql(WORDS).fetchall() == [
        ("a", "a", "news", 1, 1, 0, 7, pytest.approx(7 * log(2))),
        ("b", "a", "news", 2, 1, 0, 1.5, pytest.approx(3 * log(2))),
        ("b", "a", "the", 2, 2, 0, 3, 0),
        ("b", "a", "film", 2, 1, 0, -0.5, pytest.approx(-log(10))),
    ]


@pytest.mark.parametrize(("asked", "third"), [("runner-up", ["news"]), ("c", None)])
def test_under_a_foil_only_scores_that_part_the_two_classes_speak_for_a_cell(tmp_path, monkeypatch, asked, third):
    """All are predicted as a. They are explained against the label, as the label, and against a third class."""
    keys, row = ["a\x1f\x1fc", "c\x1f\x1fa", "a\x1f\x1fc"], stores._row
    monkeypatch.setattr(stores, "_row", lambda index, *more: row(index, *more) | {"target": keys[index]})
    documents = [
        document("good film", "a", [2, -1], label="c"),
        document("bad film", "a", [-4, 3], label="c"),
        document("news", "a", [5], label="b"),
    ]
    write_run(tmp_path, documents, classes="abc")
    amend_manifest(
        Store.at(tmp_path),
        "run",
        lambda each: each.model_copy(update={"run": each.run.model_copy(update={"foil": asked})}),
    )
    views = connect(tmp_path)
    assert [each[:-1] for each in views.sql(WORDS).fetchall()] == [
        *([("b", "a", "news", 1, 1, 0, 5)] if third else []),
        ("c", "a", "bad", 2, 1, 1, 2),
        ("c", "a", "good", 2, 1, 1, 1),
        ("c", "a", "film", 2, 2, 2, -2),
    ]
    issues = views.sql("select words from label_issues order by row_index").fetchall()
    assert issues == [(["good"],), (["bad"],), (third,)]
