from collections import Counter

from pytest import approx

from saliency_ops.tasks.audit.stages.identity import draw_swaps


def drawn(texts, budget, window_count=1):
    rows = [{"row_index": row, "texts": [text], "weight": 10} for row, text in enumerate(texts)]
    return draw_swaps([row | {"window_count": window_count} for row in rows], budget, seed=0)


def test_a_rare_identity_gets_several_counterparts_and_leaves_the_rest_of_its_budget_to_the_others():
    trials = drawn(["she is here on Monday"] * 500 + ["it is in Japan"] * 3, 100)
    assert Counter(trial["identity"] for trial in trials) == {"nationality": 3 * 4, "gender": 44, "neutral": 44}
    assert sum(trial["weight"] for trial in trials if trial["identity"] == "gender") == approx(500 * 10)


def test_a_text_in_windows_costs_as_many_trials():
    assert len(drawn(["she is here on Monday"] * 500, 100, window_count=5)) == 20


def test_articles_stand_in_for_missing_neutral_words_and_without_identities_nothing_is_tried():
    assert [trial["texts"] for trial in drawn(["she is the best"], 10)] == [("he is the best",), ("she is this best",)]
    assert drawn(["it is the best on Monday"], 10) == []


def test_words_of_another_language_are_not_swapped():
    texts = ["Das kann man so sagen", "Il aime son chien", "She is here"]
    assert [trial["texts"] for trial in drawn(texts, 10)] == [("He is here",)]
