"""Doubtful labels, and the finding that there are more of them than the model's own mistakes explain."""

from statistics import NormalDist

import numpy as np
import pytest
from scipy.special import softmax

from saliency_ops import connect
from support.labelled import cue_tables, multi_label_row, row, write_runs
from support.stores import document, write_run


def simulated(seed, count, separation, flipped=0.0, shares=(0.5, 0.5), overconfidence=1):
    """The true class's score is higher by `separation` standard deviations. A share of the labels is then changed."""
    generator, classes = np.random.default_rng(seed), "abcd"[: len(shares)]
    truths = generator.choice(len(shares), count, p=shares)
    scores = generator.normal(size=(count, len(shares))) + separation * np.eye(len(shares))[truths]
    probabilities = softmax(overconfidence * (separation * scores + np.log(shares)), axis=1).tolist()
    steps = np.where(generator.random(count) < flipped, generator.integers(1, len(shares), count), 0)
    labels = (truths + steps) % len(shares)
    return [row(classes[label], each, classes) for label, each in zip(labels, probabilities, strict=True)]


def confused(counts, classes="ab"):
    """`counts` has, under a label and a prediction such as "ab", the number of such rows."""
    sure = {name: [0.9 if each == name else 0.1 / (len(classes) - 1) for each in classes] for name in classes}
    return [row(pair[0], sure[pair[1]], classes) for pair, count in counts.items() for _ in range(count)]


def findings(root, runs, **options):
    views = connect(write_runs(root, runs, **options))
    return {each["run_id"]: each for each in views.sql("from _label_findings").to_arrow_table().to_pylist()}


def test_labels_are_ranked_by_how_little_the_model_believes_them(tmp_path):
    rows = [
        row("a", [0.3, 0.6, 0.1], "abc"),
        row("a", [0.4, 0.3, 0.3], "abc"),  # unsure, but it agrees
        row("c", [0.5, 0.45, 0.05], "abc"),
        row(None, [0.1, 0.8, 0.1], "abc"),
        row("b", [1.0, 1e-30, 0.0], "abc"),  # both scores round to 1
        row("b", [1.0, 1e-40, 0.0], "abc"),
        row("a", [0.125, 0.75, 0.125], "abc"),
    ]
    views = connect(write_runs(tmp_path, {"one": rows, "two": rows[:1]}, classes="abc"))
    query = "select run_id, rank, doc_id, label, suggested, score, words from label_issues order by all"
    assert views.sql(query).fetchall() == [
        ("one", 1, "d5", "b", "a", 1, None),
        ("one", 2, "d4", "b", "a", 1, None),
        ("one", 3, "d2", "c", "a", 0.95, None),
        ("one", 4, "d6", "a", "b", 0.875, None),
        ("one", 5, "d0", "a", "b", 0.7, None),
        ("two", 1, "d0", "a", "b", 0.7, None),
    ]  # fmt: skip


def test_a_label_that_only_misses_a_raised_threshold_is_not_in_doubt(tmp_path):
    missed = {"predicted": "a", "predicted_classes": ["a"], "is_correct": False}
    rows = [row("b", [0.3, 0.7], **missed), row("b", [0.75, 0.25], **missed)]
    views = connect(write_runs(tmp_path, {"run": rows}, head="one-logit"))
    assert views.sql("select row_index, suggested, score from label_issues").fetchall() == [(1, "a", 0.75)]


def test_a_multi_label_row_is_as_doubtful_as_its_most_doubtful_class(tmp_path):
    rows = [
        multi_label_row("ab", [0.9, 0.8, 0.1]),
        multi_label_row("ab", [0.9, 0.25, 0.1]),
        multi_label_row("", [0.1, 0.1, 0.875]),
        multi_label_row("a", [0.0625, 0.6, 0.7]),
    ]
    views = connect(write_runs(tmp_path, {"run": rows}, classes="abc", head="multi-label"))
    assert views.sql("select label, suggested, score from label_issues order by rank").fetchall() == [
        ("a", "b, c", 0.9375),
        ("", "c", 0.875),
        ("a, b", "a", 0.75),
    ]


def test_the_words_against_a_label_are_those_for_the_rival_or_against_its_own_class(tmp_path):
    documents = [document("the bad un ##kind film !", "b", [0, 3, 2, 2, -1, 9], label="a")]
    views = connect(write_run(tmp_path, documents))
    assert views.sql("select words from label_issues").fetchall() == [(["unkind", "bad"],)]
    # The same scores, had the label's own class been explained:
    views.execute("create table own as select * replace ('a' as target) from word_scores")
    views.execute("create or replace view word_scores as from own")
    assert views.sql("select words from label_issues").fetchall() == [(["film"],)]


def test_what_is_put_down_to_the_model_covers_what_bell_curves_give(tmp_path):
    """Scores lie around +d and -d, so the error rate is Φ(-d). The surest quarter has a score beyond `edge`."""
    views, normal = connect(write_runs(tmp_path, {"run": []})), NormalDist()
    for error_rate in 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5:
        d = -normal.inv_cdf(error_rate)
        edge = next(x for x in np.arange(0, 5, 0.001) if normal.cdf(d - x) + normal.cdf(-d - x) <= 0.25)
        ((allowed,),) = views.execute("select _own_error_rate(?)", [error_rate]).fetchall()
        assert normal.cdf(-d - edge) / 0.25 <= allowed <= error_rate


def test_imperfect_models_are_not_blamed_on_the_labels_but_wrong_labels_are_seen(tmp_path):
    """The separations give accuracies of about 64%, 76%, 86% and 92%."""
    runs = {
        f"clean-{separation}-{share}-{boost}": simulated(seed, 1000, separation, 0, (share, 1 - share), boost)
        for seed, separation in enumerate([0.5, 1, 1.5, 2])
        for share, boost in [(0.5, 1), (0.5, 5), (0.9, 3)]
    }
    runs |= {"some": simulated(0, 4000, 3, flipped=0.04), "many": simulated(0, 1000, 2, flipped=0.12)}
    found = findings(tmp_path, runs)
    assert {run_id: each["severity"] for run_id, each in found.items()} == {"some": "low", "many": "medium"}
    assert found["some"]["impact"] == pytest.approx(0.04, abs=0.015)
    assert found["many"]["impact"] == pytest.approx(0.12, abs=0.04)
    assert "may be wrong" in found["many"]["message"] and found["many"]["command"].endswith("--run many")
    wrong = [(1 - each["probability"], index) for index, each in enumerate(runs["many"]) if not each["is_correct"]]
    assert found["many"]["examples"] == [index for _, index in sorted(wrong)[:5]]


@pytest.mark.parametrize("is_artefact", [True, False])
def test_the_sure_mistakes_of_an_artefact_are_not_blamed_on_the_labels(tmp_path, is_artefact):
    rows = [row("a", [0.01, 0.99])] * 20 + confused({"aa": 200, "bb": 200})
    found = findings(tmp_path, {"run": rows}, **cue_tables(("<br />", range(20), is_artefact)))
    assert list(found) == ([] if is_artefact else ["run"])


def test_only_mixed_up_classes_are_grave(tmp_path):
    runs = {
        "swapped": confused({"ab": 45, "aa": 5, "ba": 40, "bb": 10, "cc": 50}, "abc"),
        "one-answer": confused({"ab": 90, "bb": 10}, "abc"),
        "never-a": confused({"ab": 80, "bb": 20, "cc": 100}, "abc"),
        "too-few": confused({"ab": 3, "ba": 3}, "abc"),
    }
    found = findings(tmp_path, runs, classes="abc")
    assert [run_id for run_id, each in found.items() if each["severity"] == "high"] == ["swapped"]
    assert found["swapped"]["doc_count"] == 85 and found["swapped"]["impact"] == pytest.approx(85 / 150)
    assert found["swapped"]["message"].endswith(
        "90% of the rows labelled a are predicted as b, and 80% of the rows labelled b are predicted as a."
    )


def test_swapped_columns_of_a_multi_label_corpus_are_grave_and_classes_that_go_together_are_not(tmp_path):
    a, b, both, none = [0.9, 0.1, 0.1], [0.1, 0.9, 0.1], [0.9, 0.9, 0.1], [0.1, 0.1, 0.1]
    swapped = [multi_label_row("a", b), multi_label_row("b", a), multi_label_row("", none)] * 30
    together = [multi_label_row("ab", both), multi_label_row("", none)] * 30
    found = findings(tmp_path, {"swapped": swapped, "together": together}, classes="abc", head="multi-label")
    assert {run_id: each["severity"] for run_id, each in found.items()} == {"swapped": "high"}


@pytest.mark.slow
def test_the_check_says_what_would_have_been_seen(tmp_path):
    runs = {"none": [row(None, [0.9, 0.1])], "few": simulated(0, 8, 2), "enough": simulated(0, 1000, 2.5)}
    views = connect(write_runs(tmp_path / "clean", runs))
    enough, few, none = views.sql(
        "select tested_count, smallest_effect, message from _label_checks order by run_id"
    ).fetchall()
    assert none == (0, None, "no labels") and few[:2] == (8, None) and enough[0] == 1000
    noisy = {str(seed): simulated(seed, 1000, 2.5, flipped=enough[1]) for seed in range(10)}
    assert len(findings(tmp_path / "noisy", noisy)) >= 6


@pytest.mark.parametrize("head", ["regression", "question-answering"])
def test_labels_that_are_not_classes_have_no_issues(tmp_path, head):
    views = connect(write_runs(tmp_path, {"run": confused({"ab": 50, "ba": 50})}, head=head))
    assert views.sql("select run_id from label_issues union all select run_id from _label_findings").fetchall() == []
    assert views.sql("select tested_count, message from _label_checks").fetchall() == [
        (0, "the labels are not classes")
    ]
