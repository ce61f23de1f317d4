from datetime import UTC, datetime
from math import comb, exp

import pytest
from pytest import approx

from saliency_ops import connect
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.compare import Criteria, compare, trend
from support.stores import document, write_run

# The scores of every document come to 4 without their signs, so a share is a quarter of a score.
GOOD, BAD = document("good film", "a", [3, 1]), document("bad film", "b", [3, -1])
NEWS = document("news film", "a", [3, 1])
RUNS = {
    "base": [GOOD] * 40 + [BAD] * 40,
    "more": [GOOD] * 60 + [BAD] * 60,
    "news": [GOOD] * 20 + [NEWS] * 20 + [BAD] * 40,
    # Other texts, in which good scores less, by a model whose scores are ten times as large.
    "leans": [document("film good", "a", [30, 10])] * 40 + [document("film bad", "b", [-10, 30])] * 40,
    # The texts of base in another order. Twelve have moved from b to a.
    "flips": [BAD] * 28 + [document("bad film", "a", [3, 1])] * 12 + [GOOD] * 40,
    # Shares of good from 0.05 to 0.83, and then each 0.04 higher.
    "wide": [document("good film", "a", [share, 100 - share]) for share in range(5, 85, 2)],
    "nudged": [document("good film", "a", [share + 4, 96 - share]) for share in range(5, 85, 2)],
    "mixed": [
        document("good the good", "a", [2, -1, 1]),
        document("good", "a", [0]),
        document("un ##kind", "b", [1, -3]),
    ],
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    for run_id, documents in RUNS.items():
        write_run(root, documents, run_id=run_id)
    write_run(
        root, [each | {"predicted": each["predicted"].upper()} for each in RUNS["flips"]], run_id="upper", classes="BA"
    )
    return root


@pytest.fixture
def views(store):
    return connect(store)


def replace(views, view, query):
    """`query` reads the view's present rows from `old`."""
    rows = views.sql(f"with old as (from {view}) {query}").to_arrow_table()
    views.register("rows", rows)
    views.execute(f"create or replace table new_{view} as from rows; create or replace view {view} as from new_{view}")


def amend(views, run_id, **columns):
    replace(views, "runs", "from old")
    for column, value in columns.items():
        views.execute(f"update new_runs set {column} = ? where run_id = ?", [value, run_id])


def words(found, target="a"):
    (each,) = [each for each in found.classes if each.target == target]
    return {word.word: word for word in each.rose + each.fell}


def test_a_share_is_of_the_documents_unsigned_scores(views):
    query = "select * exclude (run_id, explainer) from _class_shares where run_id = 'mixed' order by all"
    assert views.sql(query).fetchall() == [
        ("a", "good", 2, 0.75, 0.5625, 2),
        ("a", "the", 1, -0.25, 0.0625, 2),
        ("b", "unkind", 1, -1, 1, 1),
    ]


def test_more_of_the_same_is_no_drift(views):
    found = compare(views, ["base"], ["more"])
    assert (found.has_drifted, found.p_value, found.is_same_corpus) == (False, 1, False)
    assert [each.drift for each in found.classes] == approx([0, 0], abs=1e-12)
    assert (found.shared_count, found.changed_count) == (80, 0)
    assert views.sql("from duckdb_tables() where table_name like '_compared%'").fetchall() == []


def test_a_new_word_is_more_frequent(views):
    found = compare(views, ["base"], ["news"])
    a, b = found.classes
    assert ([w.word for w in a.rose], [w.word for w in a.fell], b.has_drifted) == (["news"], ["good"], False)
    (news,) = a.rose
    assert (news.causes, news.baseline_frequency, news.frequency) == (["frequency"], 0, 0.5)
    assert (news.baseline_reliance, news.reliance) == (None, 0.75)
    assert (news.change, news.change_from_frequency, news.change_from_reliance) == (0.375, 0.375, 0)
    # Five words in their classes, two tests of each, and half of alpha for all of them.
    assert [news.p_value, found.p_value] == approx([2 * comb(40, 20) / comb(80, 20) * 5 * 2 * 2] * 2)
    # The mean product of two documents: 10/16 if their texts are alike, else 1/16. In news, 19 of 39 others are alike.
    assert a.drift == approx(1 - 2 * 5.5 / (10 + 1 + 9 * 19 / 39))


def test_a_word_that_scores_less_is_leaned_on_less_whatever_the_scale(views):
    found = compare(views, ["base"], ["leans"])
    good = words(found)["good"]
    assert (good.causes, good.baseline_reliance, good.reliance) == (["reliance"], 0.75, 0.25)
    assert (good.change_from_frequency, good.change_from_reliance) == (0, -0.5)
    assert [each.drift for each in found.classes] == approx([1 - 6 / 10, 0], abs=1e-12)
    assert words(found, "b") == {}


def test_the_runs_of_a_side_are_pooled_and_both_causes_add_up(views):
    found = compare(views, ["base", "more"], ["news", "leans"])
    good = words(found)["good"]
    assert (found.baseline.doc_count, found.run.doc_count, good.causes) == (200, 160, ["frequency", "reliance"])
    assert (good.frequency, good.reliance) == approx((60 / 80, 25 / 60))
    assert good.change_from_frequency == approx(-0.25 * (0.75 + 25 / 60) / 2)
    assert good.change_from_reliance == approx((25 / 60 - 0.75) * (1 + 0.75) / 2)


def test_rare_words_and_small_changes_do_not_count(views):
    assert list(words(compare(views, ["base"], ["news"], Criteria(min_docs=21)))) == ["good"]
    # A frequency from 0 to 0.5 moves by 0.5 / sqrt(0.25 × 0.75) = 1.155 standard deviations.
    assert compare(views, ["base"], ["news"], Criteria(min_effect=1.15)).has_drifted
    assert not compare(views, ["base"], ["news"], Criteria(min_effect=1.16)).has_drifted


@pytest.mark.parametrize("run_id", ["flips", "upper"])
def test_the_same_corpus_is_paired_by_text(views, run_id):
    found = compare(views, ["base"], [run_id], Criteria(top=3))
    assert (found.is_same_corpus, found.shared_count, found.changed_count) == (True, 80, 12)
    assert [(d.baseline_row_index, d.doc_id, d.text, d.baseline_predicted) for d in found.changed_documents] == [
        (68 + step, f"d{28 + step}", "bad film", "b") for step in range(3)
    ]
    assert [(each.baseline_rate, each.rate) for each in found.rates] == [(0.5, 0.65), (0.5, 0.35)]
    assert found.rates[0].p_value == approx(2 / 2**12 * 2 * 2)  # two classes, and half of alpha
    assert [(each.baseline_doc_count, each.doc_count) for each in found.classes] == [(40, 52), (40, 28)]


def test_a_word_whose_documents_change_class_is_named_though_it_scores_nothing(tmp_path):
    """2% of the documents move, all one way. That is 0.04 of the rate's spread, and 0.14 of the moves'."""
    for run_id, predicted in ("old", "b"), ("new", "a"):
        cued = document("news bad film", predicted, [0, 0, 1])
        write_run(tmp_path, [cued] * 20 + [GOOD] * 490 + [BAD] * 490, run_id=run_id)
    found = compare(connect(tmp_path), ["old"], ["new"])
    assert found.rates[0].p_value == approx(2 / 2**20 * 2 * 2)
    a, b = found.classes
    assert "news" in [word.word for word in a.rose] and "news" in [word.word for word in b.fell]
    news = words(found)["news"]
    assert (news.causes, news.change) == (["prediction"], 0)
    assert news.p_value == approx(2 / 2**20 * 7 * 2 * 2)  # seven words in their classes
    assert "prediction" not in getattr(words(found).get("film"), "causes", [])


@pytest.mark.parametrize("tokens_at_once", [10, 100_000])
def test_pairing_finds_what_the_spread_between_documents_hides(views, monkeypatch, tokens_at_once):
    monkeypatch.setattr("saliency_ops.tasks.compare.classes._TOKENS_AT_ONCE", tokens_at_once)
    good = words(compare(views, ["wide"], ["nudged"]))["good"]
    assert (good.causes, good.change_from_reliance) == (["reliance"], approx(0.04))
    assert good.p_value == approx(2 * exp(-40 / 2) * 2 * 2 * 2)  # two words, two tests of each, and half of alpha


def test_without_token_rows_the_sums_still_serve(views):
    amend(views, "wide", has_tokens=False)
    amend(views, "base", has_tokens=False)
    views.execute("drop view _word_shares")
    found = compare(views, ["wide"], ["nudged"])
    assert not found.has_drifted and "expired" in found.notes[-1]
    assert "news" in words(compare(views, ["base"], ["news"]))
    assert compare(views, ["base"], ["flips"]).changed_count == 12


def test_rows_whose_text_is_gone_are_not_taken_for_each_other(views):
    replace(views, "documents", "select * replace (null::varchar as text) from old")
    found = compare(views, ["base"], ["flips"])
    assert (found.is_same_corpus, found.shared_count) == (False, 0)


def test_a_large_corpus_is_compared_without_its_token_rows(views, monkeypatch):
    monkeypatch.setattr("saliency_ops.tasks.compare.pairs.MOST_PAIRED_TOKENS", 100)
    views.execute("drop view _word_shares")
    assert compare(views, ["base"], ["flips"]).rates[0].has_drifted


def test_each_explainer_raises_the_bar_and_one_that_a_run_lacks_is_left_out(views):
    alone = compare(views, ["base"], ["news"]).p_value
    copies = "select * replace ('cat:layer=1' as explainer) from old"
    lone = "select * replace ('lone' as explainer) from old where run_id = 'base'"
    replace(views, "_class_shares", f"from old union all {copies} union all {lone}")
    found = compare(views, ["base"], ["news"])
    assert found.p_value == approx(2 * alone) and "lone" in found.notes[0]
    assert compare(views, ["base"], ["news"], explainers=["cat"]).p_value == approx(alone)
    with pytest.raises(InputError, match="do not all have the explainer 'lone'"):
        compare(views, ["base"], ["news"], explainers=["lone"])


def test_runs_without_words_are_compared_by_their_predictions(views):
    replace(views, "_class_shares", "from old where run_id != 'flips'")
    found = compare(views, ["base"], ["flips"])
    assert found.has_drifted and found.classes == [] and "only the predictions" in found.notes[0]


def test_a_class_that_one_side_never_predicts_has_a_rate_and_no_score(views):
    found = compare(views, ["more"], ["wide"])
    assert (found.rates[1].rate, found.rates[1].has_drifted, found.classes[1].drift) == (0, True, None)


def test_what_cannot_be_compared_is_refused(views):
    amend(views, "base", explainer_versions={"key": ["gates"], "value": [1]})
    amend(views, "more", explainer_versions={"key": ["gates"], "value": [2]})
    amend(views, "wide", classes=["LABEL_0", "LABEL_1"])
    replace(views, "_class_shares", "select * replace (if(run_id = 'news', 'cat', explainer) as explainer) from old")
    for baseline, run, message in [
        (["base"], ["more"], "version 1 in base and version 2 in more"),
        (["base", "more"], ["leans"], "version 1 in base and version 2 in more"),
        (["base"], ["wide"], "no class in common"),
        (["base"], ["news"], "No explainer is in all"),
        (["base"], ["base", "leans"], "on both sides"),
        (["base"], ["absent"], "no run absent"),
        ([], ["base"], "at least one run"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(views, baseline, run)


@pytest.fixture
def series(views):
    for day, run_id in enumerate(["leans", "base", "more", "news", "flips"], 1):
        amend(views, run_id, series_id="daily", window_start=datetime(2026, 3, day, tzinfo=UTC))
    amend(views, "wide", series_id="daily", window_start=datetime(2026, 3, 3, tzinfo=UTC), is_current=False)
    views.execute("drop view documents; drop view _word_shares")
    return views


def test_a_trend_compares_each_window_with_those_before_it_without_reading_text(series):
    first, *rest = trend(series, "flips", baseline_count=2)
    assert (first.run_id, first.window_start.day, first.doc_count, first.comparison) == ("leans", 1, 80, None)
    assert [(each.run_id, each.comparison.baseline.run_ids) for each in rest] == [
        ("base", ["leans"]),
        ("more", ["leans", "base"]),
        ("news", ["base", "more"]),
        ("flips", ["more", "news"]),
    ]
    assert "news" in words(rest[2].comparison) and rest[3].rates == {"a": 0.65, "b": 0.35}
    assert rest[0].comparison.classes[0].drift == approx(1 - 6 / 10)
    assert series.sql("from duckdb_tables() where table_name like '_compared%'").fetchall() == []


def test_a_short_trend_keeps_its_baselines_and_ends_at_its_run(series):
    (only,) = trend(series, "news", point_count=1, baseline_count=2)
    assert (only.run_id, only.comparison.baseline.run_ids) == ("news", ["base", "more"])
    assert [each.run_id for each in trend(series, "wide")] == ["leans", "base", "wide"]
    assert trend(series, "mixed") == []


def test_a_window_that_cannot_be_compared_leaves_a_gap_in_the_trend(series):
    amend(series, "leans", explainer_versions={"key": ["gates"], "value": [1]})
    points = trend(series, "more", baseline_count=1)
    assert [each.comparison is None for each in points] == [True, True, False] and "version 1" in points[1].note


def test_rows_in_another_order_pair_alike_in_groups_of_any_size(views, monkeypatch):
    whole = words(compare(views, ["base"], ["flips"], Criteria(alpha=0.5)))
    monkeypatch.setattr("saliency_ops.tasks.compare.classes._TOKENS_AT_ONCE", 20)
    grouped = words(compare(views, ["base"], ["flips"], Criteria(alpha=0.5)))
    assert whole and {word: each.p_value for word, each in grouped.items()} == {
        word: approx(each.p_value) for word, each in whole.items()
    }
