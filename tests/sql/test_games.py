from math import sqrt

import duckdb
import pytest
from pytest import approx

from saliency_ops import connect
from support.stores import curve, document, write_run

# Three steps, at 0, 0.5 and 1, so the trapezoid weights are 1/4, 1/2 and 1/4.
GAMES = [
    *curve(0, "gates", "hiding", "abb"),
    *curve(1, "gates", "hiding", "aab"),
    *curve(2, "gates", "hiding", "bba"),
    *curve(0, "random", "hiding", "aab"),
    *curve(0, "random", "hiding", "aaa", draw=1),
    *curve(1, "random", "hiding", "aaa"),
    *curve(1, "random", "hiding", "aaa", draw=1),
    *curve(2, "random", "hiding", "bbb"),
    *curve(2, "random", "hiding", "baa", draw=1),
]


def store(root, labels, games=GAMES):
    documents = [
        document("good", predicted, [1], label, {"topic": topic})
        for predicted, label, topic in zip("aab", labels, "xyy", strict=True)
    ]
    views = connect(write_run(root, documents, games))
    return lambda query: views.execute(query).fetchall()


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    return store(tmp_path_factory.mktemp("store"), "abb")


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    return store(tmp_path_factory.mktemp("store"), [None] * 3)


def test_curves_give_accuracy_and_agreement_at_each_step(labelled):
    query = "select fraction, accuracy, agreement, probability from game_curves where explainer = 'gates' order by 1"
    assert labelled(query) == [
        (0, approx(2 / 3), 1, 1),
        (0.5, approx(1 / 3), approx(2 / 3), 0.75),
        (1, approx(1 / 3), 0, 0.5),
    ]


def test_the_area_uses_labels_where_there_are_any(labelled):
    # The documents' areas are 1/4, 1/4 and 3/4.
    query = "select metric, basis, doc_count, value from metrics where explainer = 'gates'"
    assert labelled(query) == [("hiding_auc", "accuracy", 3, approx(5 / 12))]


def test_without_labels_the_area_uses_agreement_and_averages_the_draws(unlabelled):
    # gates: 1/4, 3/4, 3/4. random: (3/4 + 1) / 2, 1, (1 + 1/4) / 2.
    assert unlabelled("select explainer, basis, doc_count, value from metrics order by 1") == [
        ("gates", "agreement", 3, approx(7 / 12)),
        ("random", "agreement", 3, approx(5 / 6)),
    ]
    assert unlabelled("select distinct accuracy from game_curves") == [(None,)]


def test_unlabelled_documents_are_left_out_of_an_accuracy(tmp_path):
    ask = store(tmp_path, ["a", None, "b"])
    assert ask("select basis, doc_count, value from metrics where explainer = 'gates'") == [("accuracy", 2, 0.5)]


def test_the_interval_is_students_and_stays_within_0_and_1(unlabelled):
    # 7/8, 1 and 5/8 lie 1/24, 4/24 and -5/24 from their mean. t(0.975, 2) = 4.303.
    margin = 4.303 * sqrt((1 + 16 + 25) / 24**2 / 2 / 3)
    query = "select ci_low, ci_high from metrics where explainer = 'random'"
    assert unlabelled(query) == [(approx(5 / 6 - margin, abs=1e-4), 1)]


@pytest.mark.parametrize(
    ("degrees", "quantile"), [(1, 12.706), (4, 2.776), (5, 2.571), (6, 2.447), (10, 2.228), (30, 2.042), (120, 1.980)]
)
def test_the_margin_follows_the_t_table(labelled, degrees, quantile):
    assert labelled(f"select _margin_of_error(sqrt({degrees + 1}), {degrees + 1})") == [(approx(quantile, abs=6e-4),)]


def test_differences_are_paired_by_document(unlabelled):
    # -5/8, -2/8 and 1/8: their mean is -1/4, and their deviation 3/8.
    margin = 4.303 * 3 / 8 / sqrt(3)
    query = "select baseline, doc_count, value, ci_low, ci_high from metric_differences where explainer = 'gates'"
    assert unlabelled(query) == [
        ("random", 3, -0.25, approx(-0.25 - margin, abs=1e-3), approx(-0.25 + margin, abs=1e-3))
    ]


def test_macros_slice_by_class_and_by_kept_column(unlabelled):
    gates = "where explainer = 'gates'"
    assert unlabelled(f"select target, doc_count, value, ci_low from metrics_by_class() {gates} order by 1") == [
        ("a", 2, 0.5, 0),
        ("b", 1, 0.75, None),
    ]
    assert unlabelled(f"select slice, value from metrics_by_column('topic') {gates} order by 1") == [
        ("x", 0.25),
        ("y", 0.75),
    ]
    middle = f"{gates} and fraction = 0.5 order by 1"
    assert unlabelled(f"select target, agreement from game_curves_by_class() {middle}") == [("a", 0.5), ("b", 1)]
    assert unlabelled(f"select slice, agreement from game_curves_by_column('topic') {middle}") == [("x", 0), ("y", 1)]


def test_a_column_that_no_run_kept_is_an_error(unlabelled):
    with pytest.raises(duckdb.Error, match="No run kept a column named topik"):
        unlabelled("from metrics_by_column('topik')")


def test_a_document_with_a_step_that_overflowed_has_no_area(tmp_path):
    ask = store(tmp_path, "abb", [*curve(0, "gates", "hiding", "abb"), *curve(2, "gates", "hiding", ["b", None, "a"])])
    assert ask("select doc_count, value from metrics") == [(1, 0.25)]
