import pytest
from pytest import approx

from saliency_ops import connect
from support.stores import cue, document, write_run


@pytest.fixture
def ask(tmp_path):
    def run(query, *cues, **settings):
        rows = [row for each in cues for row in each]
        write_run(tmp_path, [document("good", "a", [1])], cues=rows, settings=settings)
        return connect(tmp_path).execute(query).fetchall()

    return run


def test_rates_have_wilson_intervals_beside_support_and_skew(ask):
    """The intervals of 15 in 148 and of 0 in 20 are Newcombe's (1998) examples."""
    one = cue(1, "good", "x" * 15 + "." * 133, "." * 20, "a" * 18 + "b" * 6 + "?", weight=4)
    (row,) = ask("select * exclude (run_id, audit, model, window_start, words) from shortcuts", one)
    assert row[:2] == ("a", "good")
    assert row[2:] == approx((100, 0.8, 0.75, 0.5, 148, 15 / 148, 0.0624, 0.1605, 20, 0, 0, 0.1611, False, 1), abs=5e-5)


def test_a_sure_rate_outranks_a_lucky_one_and_removal_breaks_ties(ask):
    cues = [
        cue(1, "lucky", "xx"),
        cue(2, "sure", "x" * 9 + "."),
        cue(3, "needed", "x" * 9 + ".", "xx"),
        cue(4, "untried", "", "xx"),
        cue(5, "other", "..", target="b"),
    ]
    assert ask("select target, rank, word, flip_rate from shortcuts order by all", *cues) == [
        ("a", 1, "needed", 0.9),
        ("a", 2, "sure", 0.9),
        ("a", 3, "lucky", 1),
        ("a", 4, "untried", None),
        ("b", 1, "other", 0),
    ]


def test_a_pair_is_listed_only_if_most_of_its_flips_need_both_words(ask):
    singles = (
        cue(1, "bad", "....."),
        cue(2, "not", "x...."),
        cue(3, "great", "xx..."),
        cue(4, "bad", "xxxxx", target="b"),
    )
    pairs = cue(5, "bad not", "xxx.."), cue(6, "bad great", "xxxx.")
    assert ask("select word, flip_rate from shortcuts where len(words) = 2", *singles, *pairs) == [("bad + not", 0.6)]


def test_words_in_too_few_documents_are_in_neither_view(ask):
    cues = cue(1, "name", "xx"), cue(2, "good", "x.", labels="aab")
    query = "select word from shortcuts union select word from interventions"
    assert ask(query, *cues, min_doc_count=3) == [("good",)]


def test_a_pair_is_accepted_by_name_or_by_both_its_words(ask):
    cues = [cue(number, words, "x") for number, words in enumerate(["bad not", "film good", "good news"])]
    query = "select word, is_accepted from shortcuts order by word"
    assert ask(query, *cues, accept=["bad + not", "film", "good"]) == [
        ("bad + not", True),
        ("film + good", True),
        ("good + news", False),
    ]
