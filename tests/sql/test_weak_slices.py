"""Slices in which the accuracy is clearly lower than in the rest."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from saliency_ops import connect
from support.labelled import cue_tables, row, write_runs


def rows(count, errors, token_count=10, **meta):
    """The first are the wrong ones, each surer than the one before."""
    wrong = [row("a", [0.4 - index / 1000, 0.6 + index / 1000]) for index in range(errors)]
    return [
        each | {"token_count": token_count, "meta": meta} for each in wrong + [row("a", [0.9, 0.1])] * (count - errors)
    ]


def holders(word, indexes, weight=1.0, cue=0):
    key = {"run_id": "run", "cue": cue, "target": "a", "words": [word], "weight": weight}
    return [key | {"row_index": index} for index in indexes]


def found(root, documents, **tables):
    views = connect(write_runs(root, {"run": documents}, **tables))
    return views.sql("from _slice_findings order by impact desc").to_arrow_table().to_pylist()


def test_the_z_score_is_the_root_of_the_corrected_g_statistic(tmp_path):
    views = connect(write_runs(tmp_path, {"run": []}))
    g = chi2_contingency([[12, 28], [30, 330]], lambda_="log-likelihood").statistic
    assert views.sql("select _gap_z(12, 40, 30, 360), _gap_z(30, 360, 12, 40), _gap_z(0, 40, 0, 360)").fetchall() == [
        (pytest.approx(g**0.5), 0, 0)
    ]


def test_a_weak_value_is_one_finding_with_its_figures(tmp_path):
    documents = rows(100, 40, topic="film") + rows(450, 45, topic="book") + rows(450, 45, topic="food")
    (finding,) = found(tmp_path, documents)
    assert finding["message"] == "Accuracy is 60% on the 100 rows where “topic = film”, against 90% on the rest."
    assert (finding["cue"], finding["severity"], finding["doc_count"]) == ("topic = film", "medium", 100)
    assert finding["impact"] == pytest.approx(30 / 1000) and finding["examples"] == [39, 38, 37, 36, 35]


def test_slices_of_the_same_rows_are_one_finding_and_other_rows_another(tmp_path):
    documents = rows(100, 80, 200, lang="de", site="x") + rows(100, 5, 70, lang="en", site="x")
    documents += rows(60, 30, lang="en", site=None) + rows(740, 37, lang="en", site="y")
    findings = found(tmp_path, documents, cues=holders("und", range(90)))
    assert [each["cue"] for each in findings] == ["und", "site is empty"]
    assert [each["severity"] for each in findings] == ["high", "medium"]


def test_long_texts_are_one_finding_at_the_length_where_the_trouble_starts(tmp_path):
    documents = rows(400, 20, 10) + rows(400, 20, 40) + rows(100, 35, 130) + rows(100, 35, 300)
    assert [each["message"] for each in found(tmp_path, documents)] == [
        "Accuracy is 65% on the 200 rows of at least 128 tokens, against 95% on the rest."
    ]


def test_a_frequent_cues_sample_stands_for_all_its_rows_and_rows_of_no_weight_for_none(tmp_path):
    documents = rows(100, 40) * 2 + rows(800, 40)
    cues = holders("not", range(100), weight=2) + holders("not", range(500, 900), weight=0)
    assert [each["message"] for each in found(tmp_path, documents, cues=cues)] == [
        "Accuracy is 60% on the 200 rows that hold “not”, against 95% on the rest."
    ]


def test_an_artefact_is_not_reported_again_under_any_name(tmp_path):
    documents = rows(50, 40, site="wire") + rows(50, 25, site="own") + rows(900, 45, site="own")
    tables = cue_tables(("<br />", range(48), True), ("not", range(50, 100), False))
    assert [each["cue"] for each in found(tmp_path, documents, **tables)] == ["not"]


def test_a_column_has_at_most_three_findings(tmp_path):
    documents = [each for site in range(5) for each in rows(50, 30 + site, site=str(site))] + rows(
        2000, 40, site="main"
    )
    findings = found(tmp_path, documents)
    assert [each["cue"] for each in findings] == ["site = 4", "site = 3", "site = 2"]
    assert findings[0]["message"].endswith("It is the clearest of 5 such slices.")


def test_a_small_gap_is_no_finding_however_certain(tmp_path):
    assert found(tmp_path, rows(5000, 350, site="x") + rows(5000, 150, site="y")) == []


def test_mixed_up_classes_are_not_reported_again_as_slices(tmp_path):
    cases = [("a", [0.1, 0.8, 0.1], "x"), ("b", [0.8, 0.1, 0.1], "x"), ("c", [0.1, 0.1, 0.8], "y")]
    documents = [row(label, each, "abc", meta={"site": site}) for label, each, site in cases] * 50
    assert found(tmp_path, documents, classes="abc") == []


def test_the_check_counts_no_slice_for_a_column_of_ids(tmp_path):
    documents = [
        each | {"meta": each["meta"] | {"id": str(index)}}
        for index, each in enumerate(rows(100, 10, site="x") + rows(100, 10, site="y"))
    ]
    runs = {"ids": documents, "none": [row(None, [0.9, 0.1])], "one-slice": rows(50, 5, site="x")}
    views = connect(write_runs(tmp_path, runs))
    ids, none, one = views.sql(
        "select tested_count, smallest_effect, message from _slice_checks order by run_id"
    ).fetchall()
    # By the usual formula for two shares of 100 rows each, at a one-sided 0.5% with a power of 80%: 10% against 29%.
    assert ids[:2] == (2, pytest.approx(0.19, abs=0.02))
    assert none == (0, None, "no labels") and one == (0, None, "no slice has enough labelled rows")


def test_random_slices_stay_quiet(tmp_path):
    """Each run has about 60 slices that are unrelated to its errors. One run in 100 may have a false finding."""
    generator, runs = np.random.default_rng(0), {}
    right, wrong = row("a", [0.9, 0.1]), row("a", [0.1, 0.9])
    for run in range(100):
        is_wrong = generator.random(400) < [0.02, 0.1, 0.3, 0.5][run % 4]
        values = generator.integers([2, 5, 20, 30, 200], size=(400, 5)).tolist()
        runs[f"run{run}"] = [
            (wrong if each else right)
            | {"meta": dict(zip("vwxy", map(str, cells), strict=False)), "token_count": cells[-1]}
            for each, cells in zip(is_wrong, values, strict=True)
        ]
    views = connect(write_runs(tmp_path, runs))
    assert views.sql("select min(tested_count) from _slice_checks").fetchall()[0][0] > 50
    assert views.sql("select count(distinct run_id) from _slice_findings").fetchall()[0][0] <= 2
