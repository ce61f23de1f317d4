"""The stratified sample, and its weights in the curves and metrics."""

from collections import Counter
from hashlib import md5
from math import sqrt

import duckdb
import pyarrow as pa
import pytest
from pytest import approx

from saliency_ops import connect, sql
from support.stores import curve, document, write_run

CORPUS = ["a"] * 900 + ["b"] * 97 + ["c"] * 3


def draw(classes, size, is_stratified=True):
    rows = [{"row_index": row, "status": "ok", "predicted_classes": [*each]} for row, each in enumerate(classes)]
    client = duckdb.connect()
    client.register("rows", pa.Table.from_pylist(rows))
    client.execute("create macro _stored(name) as table select *, predicted_classes as label_classes from rows")
    parameters = {"seed": "7", "size": size, "only_predicted": True, "by_label": False, "is_stratified": is_stratified}
    return dict(client.execute(sql.read("stages/game_sample"), parameters).fetchall())


def test_rare_classes_get_their_quota_and_the_weights_restore_the_corpus():
    sample = draw(CORPUS, 60)
    assert Counter(CORPUS[row] for row in sample) == {"a": 47, "b": 10, "c": 3}
    shares = [sum(weight for row, weight in sample.items() if CORPUS[row] == name) / 60 for name in "abc"]
    assert shares == approx([0.9, 0.097, 0.003])


def test_a_document_of_several_classes_counts_for_the_rarest():
    assert {998, 999} <= draw(["a"] * 998 + ["ab"] * 2, 10).keys()


@pytest.mark.parametrize(("size", "is_stratified"), [(60, False), (5, True)])
def test_a_plain_sample_and_one_too_small_for_quotas_are_the_first_rows_by_hash(size, is_stratified):
    by_hash = sorted(range(len(CORPUS)), key=lambda row: md5(f"7:{row}".encode()).hexdigest())
    assert draw(CORPUS, size, is_stratified) == dict.fromkeys(by_hash[:size], 1)


def played(root, cases, weights=None):
    """Each case is a label, a prediction, a curve, an AOPC and the prediction after a removal."""
    documents = [document("good", predicted, [1], label) for label, predicted, *_ in cases]
    games, results = [], []
    for row, (_, predicted, steps, aopc, after) in enumerate(cases):
        games += curve(row, "gates", "hiding", steps) + curve(row, "random", "hiding", predicted * 3)
        key = {"row_index": row, "explainer": "gates", "method": "gates", "draw": 0, "weight": 1}
        results += [key | {"metric": "aopc", "value": aopc}]
        results += [key | {"metric": name, "predicted": after} for name in ("keep_f1", "drop_accuracy")]
    views = connect(write_run(root, documents, games, results, weights=weights))
    return lambda query: views.execute(query).fetchall()


def test_a_weight_counts_like_so_many_copies_but_narrows_no_interval(tmp_path):
    cases = [("a", "a", "abb", 0.1, "a"), ("b", "a", "aab", 0.2, "b"), ("b", "b", "bba", 0.4, "a")]
    weighted = played(tmp_path / "weighted", cases, [2, 2, 1])
    copied = played(tmp_path / "copied", [*cases, *cases[:2]])
    for query in (
        "select accuracy, agreement, probability from game_curves order by explainer, fraction",
        "select value from metrics order by explainer, metric",
        "select value from metrics_by_class() order by explainer, metric, target",
        "select value from metric_differences order by explainer",
    ):
        assert weighted(query) == [approx(row) for row in copied(query)], query
    # The mean is 0.2, and the weighted distances -0.2, 0 and 0.2. The effective size, 25/9, is about 3.
    # t(0.975, 2) = 4.303.
    margin = 4.303 * sqrt(3 / 2 * 0.08) / 5
    assert weighted("select doc_count, ci_low, ci_high from metrics where metric = 'aopc'") == [
        approx((3, 0.2 - margin, 0.2 + margin), abs=1e-3)
    ]
