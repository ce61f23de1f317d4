from math import log

import duckdb
import numpy as np
import pytest
from pytest import approx

from saliency_ops import connect
from support.stores import document, write_run

DOCUMENTS = [
    document("the good good film", "a", [1, 2, 3, 0.5], label="a"),
    document("good news", "a", [4, 1], label="b"),
    document("the un ##kind bad film", "b", [2, 1, 0.5, 3, -1]),
]
FREQUENCIES = {"the": 9, "good": 4, "film": 1, "un": 4}  # of 9 documents


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    views = connect(write_run(tmp_path_factory.mktemp("store"), DOCUMENTS, frequencies=FREQUENCIES))
    return lambda query: views.execute(query).fetchall()


def test_predictions_have_a_row_for_each_class(ask):
    assert ask("select doc_id, class, logit, probability, is_predicted, is_label from predictions order by 1, 2") == [
        ("d0", "a", 2, 0.75, True, True),
        ("d0", "b", 0, 0.25, False, False),
        ("d1", "a", 2, 0.75, True, False),
        ("d1", "b", 0, 0.25, False, True),
        ("d2", "a", 0, 0.25, False, None),
        ("d2", "b", 2, 0.75, True, None),
    ]


def test_token_scores_have_a_row_for_each_position(ask):
    columns = "position, token_id, token, char_start, char_end, is_special, score"
    assert ask(f"select {columns} from token_scores where doc_id = 'd1' order by position") == [
        (0, 0, "[CLS]", 0, 0, True, 100),
        (1, 3, "good", 0, 4, False, 4),
        (2, 8, "news", 5, 9, False, 1),
        (3, 1, "[SEP]", 0, 0, True, 100),
    ]


def test_a_word_scores_the_sum_of_its_tokens(ask):
    assert ask("select word, char_start, char_end, score from word_scores where doc_id = 'd2' order by 2") == [
        ("the", 0, 3, 2),
        ("unkind", 4, 10, 1.5),
        ("bad", 11, 14, 3),
        ("film", 15, 19, -1),
    ]


def test_class_tokens_sum_every_occurrence_and_weight_it_by_idf(ask):
    columns = "token, doc_count, score_sum, idf, weight, rank"
    assert ask(f"select {columns} from class_tokens where target = 'a' order by rank") == [
        ("good", 2, 9, approx(log(10 / 5)), approx(9 * log(2)), 1),
        ("news", 1, 1, approx(log(10 / 1)), approx(log(10)), 2),
        ("film", 1, 0.5, approx(log(10 / 2)), approx(0.5 * log(5)), 3),
        ("the", 1, 1, 0, 0, 4),
    ]


def test_class_words_take_the_idf_of_the_whole_word_and_keep_their_sign(ask):
    assert ask("select word, weight from class_words where target = 'b' order by rank") == [
        ("bad", approx(3 * log(10))),
        ("unkind", approx(1.5 * log(10))),
        ("the", 0),
        ("film", approx(-log(5))),
    ]


def test_overlap_is_shared_top_tokens_over_k_and_class_pairs(tmp_path):
    documents = [
        document("good film news", "a", [3, 2, 1]),
        document("film bad good", "b", [3, 2, 1]),
        document("good news the", "c", [3, 2, 1]),
    ]
    views = connect(write_run(tmp_path, documents, classes="abc"))
    # k=1: a and c share good. k=2: a and b also share film. k=3: ab good, film; ac good, news; bc good.
    assert views.execute("select k, shared_count, overlap from token_overlap where k <= 4 order by k").fetchall() == [
        (1, 1, approx(1 / 3)),
        (2, 2, approx(2 / 6)),
        (3, 5, approx(5 / 9)),
        (4, 5, approx(5 / 12)),
    ]
    assert views.execute("select max((k, shared_count)) from token_overlap_up_to(250)").fetchall() == [((250, 5),)]


def test_one_class_has_no_overlap(tmp_path):
    assert connect(write_run(tmp_path, DOCUMENTS[:2])).execute("from token_overlap").fetchall() == []


def test_runs_do_not_mix(tmp_path):
    write_run(tmp_path, DOCUMENTS, run_id="first", frequencies=FREQUENCIES)
    write_run(tmp_path, [document("good", "a", [2])], run_id="second", frequencies={"good": 1}, reference_size=3)
    query = "select run_id, weight, rank from class_words where word = 'good' order by run_id"
    assert connect(tmp_path).execute(query).fetchall() == [
        ("first", approx(9 * log(2)), 1),
        ("second", approx(2 * log(2)), 1),
    ]


@pytest.mark.parametrize("view", ["class_tokens", "class_words"])
def test_one_runs_sums_are_read_without_opening_the_others(tmp_path, view):
    filler = " ".join(f"w{index}" for index in range(200))  # enough for DuckDB to join from the runs' side
    for run_id in ("a", "b", "c"):
        write_run(tmp_path, [document(f"good film {filler}", "a", [2, 1, *[0] * 200])], run_id=run_id)
    for path in tmp_path.glob("runs/c/*_sums.parquet"):
        path.write_bytes(b"damaged")
    views = connect(tmp_path)
    assert views.execute(f"select sum(score_sum) from {view} where run_id = 'b'").fetchall() == [(3,)]
    with pytest.raises(duckdb.Error, match="runs/c"):
        views.execute(f"select * from {view}").fetchall()


def test_scores_take_under_five_bytes_each(tmp_path):
    scores = np.random.default_rng(0).standard_normal((500, 20), np.float32)
    write_run(tmp_path, [document("good " * 20, "a", list(row)) for row in scores])
    assert (tmp_path / "runs/run/scores.parquet").stat().st_size < 5 * scores.size
