import io
from math import comb

import numpy as np
import pytest
from pytest import approx
from scipy.stats import hypergeom

from saliency_ops import connect
from saliency_ops.tasks.alerts.judging import judge_run, look_for_drift
from saliency_ops.tasks.compare import compare, headline
from saliency_ops.tasks.compare.gains import Gains
from saliency_ops.tasks.compare.writing import write_text
from saliency_ops.tasks.labelling.stored import add_labels
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Store
from support.stores import document, finished_run, write_run


def labelled(text, wrong_count, count=300):
    """The same words and predictions, however many are wrong."""
    labels = [None] * count if wrong_count is None else ["b"] * wrong_count + ["a"] * (count - wrong_count)
    return [document(text, "a", [1, 1], label) for label in labels]


def answering(predictions, labels):
    return [document("good film", each, [1, 1], label) for each, label in zip(predictions, labels, strict=True)]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    write_run(root, labelled("good film", 32), run_id="old")
    write_run(root, labelled("film good", 72), run_id="worse")
    write_run(root, labelled("film good", 38), run_id="noisy")
    # Of 40 rows, the second model breaks 12 and fixes 2. Its run has no labels.
    write_run(root, answering("a" * 20 + "b" * 18 + "aa", "a" * 20 + "b" * 20), run_id="first")
    return write_run(root, answering("b" * 6 + "a" * 20 + "b" * 14, [None] * 40), run_id="second")


def settings(**options):
    return AuditSettings(model="tiny", baseline="old", **options)


def test_a_fall_in_accuracy_is_drift_though_no_word_or_rate_changed(store):
    views = connect(store)
    found = compare(views, ["old"], ["worse"])
    assert headline(found) == "Accuracy fell from 0.893 to 0.760, on 300 labelled documents." and found.has_drifted
    assert found.accuracy.p_value == approx(hypergeom.sf(71, 600, 104, 300))
    assert (found.accuracy.ci_low, found.accuracy.ci_high) == approx((-0.193, -0.073), abs=0.002)  # Wald's, by hand
    write_text(found, text := io.StringIO())
    assert "0.893 → 0.760" in text.getvalue() and "-0.133" in text.getvalue()
    assert not compare(views, ["worse"], ["old"]).has_drifted and not compare(views, ["old"], ["noisy"]).has_drifted


def test_the_same_corpus_is_tested_in_pairs_by_either_sides_labels(store):
    found = compare(connect(store), ["first"], ["second"]).accuracy
    assert (found.baseline_accuracy, found.accuracy, found.fixed_count, found.broken_count) == (0.95, 0.7, 2, 12)
    assert found.p_value == approx(sum(comb(14, count) for count in range(3)) / 2**14) and found.has_fallen


@pytest.mark.parametrize(("count", "fixed", "broken"), [(30, 0.01, 0.05), (200, 0.02, 0.02), (1000, 0.05, 0.1)])
def test_the_paired_interval_holds_the_true_change_19_times_in_20(count, fixed, broken):
    draws = np.random.default_rng(0).multinomial(count, [fixed, broken, 1 - fixed - broken], 4000).tolist()
    intervals = [Gains.of_flips(count, gained, lost).interval() for gained, lost, _ in draws]
    assert 0.94 <= np.mean([low <= fixed - broken <= high for low, high in intervals]) < 0.999


@pytest.mark.parametrize("alert", ["drift", "accuracy"])
def test_either_alert_tells_of_the_fall(store, alert):
    (found,) = judge_run(finished_run(store, "worse", settings(alert=alert)))
    assert (found.alert, found.value) == (alert, approx(-40 / 300)) and "from 0.893 to 0.760" in found.message


@pytest.mark.slow
def test_labels_that_come_after_the_comparison_still_show_the_fall(tmp_path, capsys):
    write_run(tmp_path, labelled("good film", 32), run_id="old")
    write_run(tmp_path, labelled("film good", None))
    look_for_drift(run := finished_run(tmp_path, "run", settings()))
    assert judge_run(finished_run(tmp_path, "run", settings(alert="accuracy"))) == []
    assert "accuracy was not judged" in capsys.readouterr().err

    late = {row: {"label": each["label"], "is_correct": row >= 72} for row, each in enumerate(labelled("a b", 72))}
    add_labels(
        Store.at(tmp_path), "run", {row: each | {"label_classes": [each["label"]]} for row, each in late.items()}
    )
    look_for_drift(run)
    found = connect(tmp_path).sql("select severity, message from findings where kind = 'drift'").fetchall()
    assert found == [("high", "Accuracy fell to 76.0%, from 89.3% in the baseline.")]
