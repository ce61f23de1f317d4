import math

import pytest
from pytest import approx

from saliency_ops import connect
from saliency_ops.tasks.export.artefacts import read_artefacts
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
    assert row[16:18] == ("unsure", "An earlier release tested it, and kept no evidence.")
    assert row[:2] == ("a", "good")
    assert row[2:16] == approx(
        (100, 0.8, 0.75, 0.5, 148, 15 / 148, 0.0624, 0.1605, 20, 0, 0, 0.1611, False, 1), abs=5e-5
    )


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


@pytest.mark.parametrize(
    ("accept", "accepted"),
    [
        (["afp"], ["(afp) afp -"]),
        (["best"], ["best"]),
        (["best wishes"], ["best wishes,"]),
        (["hello", "dear guest"], ["hello, dear guest"]),
        ([r"/\d+/"], [r"/\d+/"]),
        (["!", "its"], []),
    ],
)
def test_a_phrase_is_accepted_by_its_words_or_however_its_punctuation_is_typed(ask, accept, accepted):
    names = ["(afp) afp -", "best", "best wishes,", "hello, dear guest", r"/\d+/", "?", "it's"]
    cues = [cue(number, [name], "x") for number, name in enumerate(names)]
    query = "select word from shortcuts where is_accepted and verdict = 'fair'"
    assert [word for (word,) in ask(query, *cues, accept=accept)] == accepted


def strong(number, name, flips=24, removed="..", labels="aa", **evidence):
    usual = {"form": "word", "place": "anywhere", "effect_z": 6, "neutral_flip_rate": 0.04, "clear_flip_rate": 0}
    return cue(number, [name], ("x" * flips).ljust(48, "."), removed, labels, **usual | evidence)


def test_no_one_sign_makes_an_artefact_and_the_judge_clears_no_markup(ask):
    cases = {
        "wonderful": ("fair", {"link": 4, "clear_flip_rate": 0.8}),
        "heart": ("unsure", {"link": 0.2, "stand_in_effect": 0.7}),
        "worth": ("unsure", {"link": 0.2, "stand_in_effect": 1.5, "clear_flip_rate": 0.5}),
        "sweet": ("unsure", {"link": 0.6, "stand_in_effect": 0.3}),
        "hilarious": ("unsure", {"link": 0, "stand_in_effect": 0.7, "clear_flip_rate": 0.4}),
        "spoon": ("artefact", {"link": 0.2, "stand_in_effect": 0.1, "clear_flip_rate": 0.5}),
        "thursday": ("artefact", {"link": 0.2, "stand_in_effect": 0.9, "clear_flip_rate": 0.8}),
        "anyway": ("artefact", {"link": 0.2, "stand_in_effect": 0.9, "place": "start"}),
        "carpet": ("artefact", {"link": 0.2, "stand_in_effect": 0.7, "labels": "a" * 12 + "b" * 36}),
        "unjudged": ("unsure", {"clear_flip_rate": 1}),
        "noise": ("unsure", {"link": 0, "stand_in_effect": 0, "effect_z": 2.5}),
        "any word": ("unsure", {"link": 0, "stand_in_effect": 0, "neutral_flip_rate": 0.5}),
        "(afp) afp -": ("artefact", {"link": 4, "form": "markup"}),
        "sent from my phone": ("artefact", {"form": "phrase", "place": "end", "clear_flip_rate": 0.5}),
        "would buy again": ("unsure", {"link": 4, "form": "phrase", "place": "end", "clear_flip_rate": 0.5}),
        "kind regards": ("artefact", {"link": 4, "form": "phrase", "place": "end", "labels": "a" * 12 + "b" * 36}),
    }
    cues = [strong(number, name, **evidence) for number, (name, (_, evidence)) in enumerate(cases.items())]
    found = {word: rest for word, *rest in ask("select word, verdict, reason from shortcuts", *cues)}
    assert {word: verdict for word, (verdict, _) in found.items()} == {word: each[0] for word, each in cases.items()}
    assert found["spoon"][1] == (
        "The judge does not link it to the class; words that mean the same do much less; it overrules clear texts."
    )


def test_an_artefact_is_one_finding_with_the_share_of_predictions_that_it_decides(tmp_path):
    cues = [
        *strong(1, "(afp) afp -", 40, "xx..", "aaaab", form="markup"),
        *strong(2, "afp", 30, "x...", "aaaab", link=0, stand_in_effect=0, clear_flip_rate=0.4),
        *strong(3, "spoon", 12, link=0, stand_in_effect=0, clear_flip_rate=0.4),
    ]
    for run_id, accept in ("all", []), ("accepted", ["(afp) afp -"]):
        write_run(tmp_path, [document("good", "a", [1])] * 100, cues=cues, settings={"accept": accept}, run_id=run_id)
    query = "select run_id, cue, severity, doc_count, impact, examples[:2] from findings order by run_id, rank"
    assert connect(tmp_path).execute(query).fetchall() == [
        ("accepted", "spoon", "medium", 2, 0, [0, 1]),
        ("all", "(afp) afp -", "high", 5, approx(0.02), [1000, 1001]),
        ("all", "spoon", "medium", 2, 0, [0, 1]),
    ]


def test_where_every_text_is_of_its_class_the_removals_tell(ask):
    formula = {"form": "phrase", "place": "end", "labels": "a" * 18 + "b" * 22}
    cues = cue(1, ["by jo"], "", "x" * 18 + "." * 14, **formula), cue(2, ["by al"], "", "x" + "." * 31, **formula)
    ((name, message, check),) = ask(
        "select cue, findings.message, checks.message from findings join checks using (kind)", *cues
    )
    assert name == "by jo" and "56% of its texts leave that class without it" in message
    assert check == "every text is predicted as a"


def test_a_pair_that_the_user_suspects_is_listed_though_it_flips_nothing(ask):
    assert ask("select word from shortcuts", cue(1, "good not", "....", weight=0)) == [("good + not",)]


def test_the_judge_does_not_accuse_an_everyday_word(tmp_path):
    evidence = {"link": 0, "stand_in_effect": 0, "clear_flip_rate": 0.4}
    cues = [row for number, name in enumerate(["too", "spoon"]) for row in strong(number, name, **evidence)]
    counts = {"frequencies": {"too": 4, "spoon": 1}, "reference_size": 100, "idf_source": "wikipedia"}
    write_run(tmp_path, [document("good", "a", [1])], cues=cues, **counts)
    assert dict(connect(tmp_path).sql("select word, verdict from shortcuts").fetchall()) == {
        "too": "unsure",
        "spoon": "artefact",
    }


def test_removals_do_not_tell_where_the_trials_ran_out_before_the_insertions(tmp_path):
    markup = {"form": "markup", "place": "end", "labels": "aaaa"}
    cues = [*cue(1, ["<br />"], "", "xxxx", **markup), *cue(2, ["<hr />"], "", "xxxx", **markup)]
    hosts = [{"cue": number, "row_index": row} for number, count in ((1, 96), (2, 5)) for row in range(count)]
    write_run(tmp_path, [document("good", "a", [1])], cues=cues, tables={"evidence": cues + hosts})
    assert connect(tmp_path).sql("select word, verdict, reason from shortcuts order by word").fetchall() == [
        ("<br />", "unsure", "It was put into too few texts, so raise --trials."),
        ("<hr />", "artefact", "It is markup or a tag."),
    ]


def test_the_evidence_is_counted_from_its_hosts(tmp_path):
    """The leads' signed roots are 1, 3, 5 and -1, with the mean 2 and the variance 5."""
    columns = "effect", "effect_z", "neutral_flip_rate", "clear_flip_rate", "stand_in_effect"
    results = [(2, 1, 0, 1, 1), (10, 9, 0, 0, 2), (24, 25, 0, None, None), (0, -1, 1, None, None), [None] * 5]
    hosts = [{"cue": 1, "row_index": row} | dict(zip(columns, each, strict=True)) for row, each in enumerate(results)]
    cues = cue(1, "good", "x.x.", form="word")
    write_run(tmp_path, [document("good", "a", [1])], cues=cues, tables={"evidence": hosts + cues[:2]})
    (found,) = connect(tmp_path).sql(f"select {', '.join(columns)} from _cue_verdicts").fetchall()
    assert found == approx((9, math.sqrt(2.5 * math.log(1 + 4 / 5)), 0.25, 0.5, 3 / 12))


def test_two_patterns_are_not_one_finding_for_sharing_an_escape(ask):
    signs = {"form": "pattern", "link": 0, "clear_flip_rate": 1}
    cues = strong(1, r"/REF-\d+/", 40, **signs), strong(2, r"/ID\d+/", **signs), strong(3, "ref", link=0, place="end")
    assert ask("select cue from findings order by cue", *cues) == [(r"/ID\d+/",), (r"/REF-\d+/",)]


@pytest.mark.parametrize(
    ("head", "classes", "is_exported"),
    [("regression", ["low x", "high x", "low y", "high y"], False), ("multi-label", ["high x", "high y"], True)],
)
@pytest.mark.slow
def test_a_cue_that_moves_two_outputs_is_one_finding(tmp_path, head, classes, is_exported):
    cues = strong(1, "<br />", 12, form="markup", target="high x") + strong(2, "<br />", form="markup", target="high y")
    write_run(tmp_path, [document("good", "high x", [1])], cues=cues, classes=classes, head=head)
    views = connect(tmp_path)
    ((target, severity, message, command),) = views.sql(
        "select target, severity, message, command from findings"
    ).fetchall()
    assert (target, severity, command is not None) == ("high y", "high", is_exported)
    assert "50% of other texts into that class. It also moves texts towards high x. It is in" in message
    assert [(each.target, each.other_targets) for each in read_artefacts(views)] == [("high y", ["high x"])]
