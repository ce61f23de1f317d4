"""Words by a kept column, and behind errors, on tables worked out by hand."""

from math import log

import duckdb
import pytest
from pytest import approx

from saliency_ops import connect
from support.stores import document, write_run

DOCUMENTS = [
    document("good good film", "a", [1, 2, 1], label="a", meta={"topic": "x"}),
    document("good news", "a", [5, 1], label="a", meta={"topic": "y"}),
    document("good news news", "a", [1, 2, 4], label="b", meta={"topic": "y"}),
    document("the film", "a", [8, 2], label="b", meta={"topic": "x"}),
    document("news", "a", [50], meta={"topic": None}),
    document("un ##kind film", "b", [1, 2, 4], label="a", meta={"topic": "x"}),
    document("news bad", "b", [2, 1], meta={"topic": None}),
]
FREQUENCIES = {"the": 9, "good": 4, "film": 1, "news": 1}  # of 9 documents: an IDF of 0, ln 2, ln 5 and ln 5


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    store = write_run(tmp_path_factory.mktemp("store"), DOCUMENTS, frequencies=FREQUENCIES)
    views = connect(write_run(store, DOCUMENTS, run_id="values", head="regression"))
    return lambda query: views.execute(query).fetchall()


def test_words_are_summed_and_ranked_within_each_slice(ask):
    assert ask(
        "select slice, rank, word, doc_count, score_sum, weight from class_words_by_column('topic')"
        " where run_id = 'run' and target = 'a' order by slice, rank"
    ) == [
        ("x", 1, "film", 2, 3, approx(3 * log(5))),
        ("x", 2, "good", 1, 3, approx(3 * log(2))),
        ("x", 3, "the", 1, 8, 0),
        ("y", 1, "news", 2, 7, approx(7 * log(5))),
        ("y", 2, "good", 2, 6, approx(6 * log(2))),
        (None, 1, "news", 1, 50, approx(50 * log(5))),
    ]


def test_tokens_by_slice_leave_out_the_special_ones(ask):
    assert ask(
        "select rank, token, weight from class_tokens_by_column('topic')"
        " where run_id = 'run' and target = 'b' and slice = 'x' order by rank"
    ) == [(1, "film", approx(4 * log(5))), (2, "##kind", approx(2 * log(10))), (3, "un", approx(log(10)))]


def test_overlap_is_given_for_each_slice_that_has_two_classes(ask):
    assert ask(
        "select slice, k, shared_count, overlap from token_overlap_by_column('topic')"
        " where run_id = 'run' and k <= 2 order by slice, k"
    ) == [("x", 1, 1, 1), ("x", 2, 1, 0.5), (None, 1, 1, 1), (None, 2, 1, 0.5)]


def test_error_words_compare_the_average_wrong_document_with_the_average_right_one(ask):
    """Class a has two of each. Class b has only a wrong one. Unlabelled rows and the regression count for nothing."""
    columns = "run_id, target, rank, word, wrong_count, right_count, wrong_score, right_score, weight"
    assert ask(f"select {columns} from error_words() order by all") == [
        ("run", "a", 1, "news", 1, 1, 3, 0.5, approx(2.5 * log(5))),
        ("run", "a", 2, "film", 1, 1, 1, 0.5, approx(0.5 * log(5))),
        ("run", "a", 3, "the", 1, 0, 4, 0, 0),
        ("run", "a", 4, "good", 1, 2, 0.5, 4, approx(-3.5 * log(2))),
        ("run", "b", 1, "unkind", 1, 0, 3, 0, approx(3 * log(10))),
        ("run", "b", 2, "film", 1, 0, 4, 0, approx(4 * log(5))),
    ]


def test_error_words_by_slice_average_over_that_slice_alone(ask):
    assert ask(
        "select slice, rank, word, wrong_score, right_score from error_words_by_column('topic')"
        " where target = 'a' order by all"
    ) == [("x", 1, "film", 2, 1), ("x", 2, "the", 8, 0), ("y", 1, "news", 6, 1), ("y", 2, "good", 1, 5)]


@pytest.mark.parametrize("aggregate", ["class_words", "class_tokens", "token_overlap", "error_words"])
def test_a_column_that_was_not_kept_is_named(ask, aggregate):
    with pytest.raises(duckdb.Error, match="No run kept a column named topc"):
        ask(f"from {aggregate}_by_column('topc')")
