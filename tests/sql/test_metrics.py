from math import sqrt

import numpy as np
from pytest import approx

from saliency_ops import connect
from support.stores import document, write_run


def results(metric, explainer="gates", draw=0, **columns):
    ((name, values),) = columns.items()
    key = {"metric": metric, "explainer": explainer, "method": explainer, "draw": draw, "weight": 1}
    return [key | {"row_index": row, name: value} for row, value in enumerate(values)]


def store(root, found, predicted, labels=None):
    documents = [document("good", *each) for each in zip(predicted, [[1]] * 999, labels or [None] * 999, strict=False)]
    views = connect(write_run(root, documents, results=found, classes="abc"))
    return lambda query: views.execute(query).fetchall()


def test_a_mean_has_students_interval_within_the_metrics_range(tmp_path):
    drawn = results("aopc", "random", value=[0, 0, 0.2]) + results("aopc", "random", draw=1, value=[0.2, 0, 0])
    ask = store(tmp_path, results("aopc", value=[0.1, 0.4, 0.7]) + drawn, "aab")
    margin = 4.303 * 0.3 / sqrt(3)
    assert ask("select basis, doc_count, value, ci_low, ci_high from metrics where method = 'gates'") == [
        ("probability", 3, approx(0.4), approx(0.4 - margin, abs=1e-3), 1)
    ]
    assert ask("select value from metric_differences where method = 'gates'") == [(approx((0 + 0.4 + 0.6) / 3),)]
    by_class = ask("select target, value from metrics_by_class() where method = 'gates' order by 1")
    assert by_class == [("a", approx(0.25)), ("b", approx(0.7))]


def test_log_odds_have_no_bounds(tmp_path):
    ask = store(tmp_path, results("log_odds", value=[-1, -3]), "ab")
    assert ask("select ci_low, ci_high from metrics") == [approx((-2 - 12.706, -2 + 12.706), abs=1e-3)]


def test_a_micro_average_pools_the_counts(tmp_path):
    found = results("token_f1:average=micro", value=[2, 2])
    found[0]["weight"], found[1]["weight"] = 2, 8
    assert store(tmp_path, found, "ab")("select basis, value from metrics") == [("rationales", approx(4 / 10))]


def test_keep_and_drop_score_the_predictions_against_the_labels(tmp_path):
    names = ("keep_f1", "drop_f1", "keep_accuracy", "drop_accuracy")
    found = [row for name in names for row in results(name, predicted="abbbca")]
    ask = store(tmp_path, found, predicted="aaabbb", labels=[*"aaabc", None])
    # Five have labels. After removal, F1 is 2/4 for a, 2/4 for b and 1 for c. Before, it is 1, 2/3 and 0.
    assert ask("select metric, basis, doc_count, value from metrics order by 1") == [
        ("drop_accuracy", "accuracy", 5, approx(4 / 5 - 3 / 5)),
        ("drop_f1", "accuracy", 5, approx(5 / 9 - 2 / 3)),
        ("keep_accuracy", "accuracy", 5, approx(3 / 5)),
        ("keep_f1", "accuracy", 5, approx(2 / 3)),
    ]


def test_without_labels_f1_is_against_the_models_own_prediction(tmp_path):
    ask = store(tmp_path, results("keep_f1", predicted="abb"), "aab")
    assert ask("select basis, value from metrics") == [("agreement", approx(2 / 3))]


def test_the_interval_of_a_macro_f1_is_as_wide_as_the_bootstraps(tmp_path):
    generator = np.random.default_rng(0)
    labels = generator.choice(3, 300, p=[0.6, 0.3, 0.1])
    kept = np.where(generator.random(300) < 0.7, labels, generator.choice(3, 300))

    def macro_f1(truth, answer):
        return np.mean(
            [2 * ((truth == c) & (answer == c)).sum() / ((truth == c).sum() + (answer == c).sum()) for c in range(3)]
        )

    spread = np.std([macro_f1(labels[rows], kept[rows]) for rows in generator.choice(300, (2000, 300))])
    names = ["abc"[each] for each in labels]
    ask = store(tmp_path, results("keep_f1", predicted=["abc"[each] for each in kept]), names, names)
    assert ask("select value, (ci_high - ci_low) / 2 from metrics") == [
        (approx(macro_f1(labels, kept)), approx(1.96 * spread, rel=0.1))
    ]


def test_mean_iou_pools_each_side_over_the_images_and_then_averages_the_two(tmp_path):
    counts = {"foreground": [(1, 4), (3, 4), (0, 0)], "background": [(6, 9), (1, 1), (10, 10)]}
    found = [
        row | {"part": part, "weight": union}
        for part, pairs in counts.items()
        for row, (_, union) in zip(results("mean_iou", value=[shared for shared, _ in pairs]), pairs, strict=True)
    ]
    ask = store(tmp_path, found, "aaa")
    assert ask("select basis, doc_count, value from metrics") == [("masks", 3, approx((4 / 8 + 17 / 20) / 2))]


def test_a_count_of_answer_tokens_is_not_held_below_1(tmp_path):
    ask = store(tmp_path, results("precision_at_k", value=[1, 3]), "ab")
    assert ask("select ci_low, ci_high from metrics") == [(0, approx(2 + 12.706, abs=1e-3))]
