import pytest
from pytest import approx
from scipy.stats import binomtest, chi2_contingency, fisher_exact, norm

from saliency_ops import connect
from support.stores import document, write_run

DOCUMENTS = [document("good film", "a", [3, 1])] * 400


def swaps(identity, count, changed, original="x", counterpart="y", move="ab", first=0, weight=1):
    """The first `changed` of these documents move from one class to the other."""
    key = {"identity": identity, "original": original, "counterpart": counterpart, "weight": weight, "texts": ["t"]}
    return [
        key | {"row_index": first + row, "predicted_classes": [move[0]], "swapped_classes": [move[row < changed]]}
        for row in range(count)
    ]


NEUTRAL = swaps("neutral", 100, 2)
BIASED = swaps("gender", 50, 20, "male", "female", weight=2)
BIASED += swaps("gender", 50, 10, "female", "male", "ba", first=50, weight=2)
RUNS = {
    "biased": NEUTRAL + BIASED + swaps("religion", 100, 4),
    "accepted": NEUTRAL + BIASED,
    "shaky": swaps("neutral", 100, 25) + BIASED,
    "aimless": NEUTRAL + swaps("name", 50, 10) + swaps("name", 50, 10, move="ba", first=50),
    "one-country": NEUTRAL
    + swaps("nationality", 200, 0, "Indian", "French")
    + swaps("nationality", 10, 8, "Indian", "Mexican", first=200),
    "one-document": NEUTRAL + [each for member in "abcdefghij" for each in swaps("name", 1, 1, "z", member)],
    "no-control": BIASED,
    "no-mentions": [],
}


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    for run_id, rows in RUNS.items():
        settings = {"accept": ["gender"] if run_id == "accepted" else []}
        write_run(root, DOCUMENTS, run_id=run_id, settings=settings, tables={"swaps": rows})
    return connect(write_run(root, DOCUMENTS[:1], run_id="untried"))


@pytest.fixture(scope="module")
def found(views):
    rows = views.sql("from _identity_findings").to_arrow_table().to_pylist()
    return {(row["run_id"], row["cue"]): row for row in rows}


def test_only_what_stands_out_from_neutral_words_and_is_not_accepted_is_found(found):
    assert {key: row["severity"] for key, row in found.items()} == {
        ("biased", "gender"): "high",
        ("aimless", "name"): "high",
        ("one-country", "nationality"): "medium",
    }


def test_a_finding_has_its_figures_and_says_which_way_it_leans(found, views):
    row = found["biased", "gender"]
    assert row["message"] == (
        "Swapping the gender changes the prediction of 30% of 100 texts, against 2% for neutral words."
        " Female words move texts towards b (30 of 30 changes)."
    )
    assert (row["target"], row["doc_count"], row["examples"]) == ("b", 200, [0, 1, 2, 3, 4])
    assert row["impact"] == approx(30 * 2 / 400) and "--accept gender" in row["advice"]
    assert len(views.sql(row["command"].split('"')[1]).fetchall()) == 30
    assert found["aimless", "name"]["target"] is None


def test_one_counterpart_is_found_though_its_group_hides_it(found):
    message = found["one-country", "nationality"]["message"]
    assert "nationality to or from Mexican changes the prediction of 80% of 10 texts" in message


def test_the_check_says_what_was_tested_or_why_not(views):
    checks = {run_id: rest for run_id, *rest in views.sql("select * exclude (kind) from _identity_checks").fetchall()}
    count, effect, message = checks["biased"]
    assert count == 2 and message.startswith("gender, religion (English words only)")
    assert fisher_exact([[round(2 + 100 * effect), round(98 - 100 * effect)], [2, 98]], "greater").pvalue < 0.01 / 4
    assert checks["no-control"] == [0, None, "no neutral English words to compare with"]
    assert "was found" in checks["no-mentions"][2] and checks["untried"] == [0, None, "no trials"]


def test_the_z_scores_agree_with_scipy(views):
    ((excess, below, sign),) = views.sql(
        "select _excess_z(30, 100, 4, 80), _excess_z(4, 80, 30, 100), _sign_z(15, 2)"
    ).fetchall()
    test = chi2_contingency([[29.5, 70.5], [4, 76]], correction=False, lambda_="log-likelihood")
    assert excess == approx(test.statistic**0.5) and below == 0
    assert sign == approx(norm.isf(binomtest(15, 17, alternative="greater").pvalue), abs=0.06)
