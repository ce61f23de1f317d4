"""The summary opens with the verdict, and fits one screen."""

from io import StringIO

import pytest
from rich.cells import cell_len

from saliency_ops.tasks.report.summary import write_summary
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.manifest import append_manifest
from support.stores import cue, curve, document, write_run
from support.verdicts import check, finding, pretend, shortcut

DOCUMENTS = [document("good film", "a", [2, 1]), document("bad film", "b", [2, 1])] * 3
CUES, LABELS = check("artefact", 12, "12 cues: 10% would have been seen"), check("label-issues", 6, "6 labels")
LONG = "The model reads “thursday” as a. It turns 41% of other texts into a, and decides 3% of all predictions. " * 2


def games(explainers):
    return [
        step | {"method": explainer.partition(":")[0]}
        for row in range(3)
        for explainer in (*explainers, "random")
        for game in ("hiding", "revealing")
        for step in curve(row, explainer, game, "ab")
    ]


def summary(store):
    write_summary(str(store), "run", out := StringIO())
    return out.getvalue()


def height(text):
    """On a screen of 120 columns, with the two lines that name the report."""
    return sum(-(-cell_len(line) // 120) or 1 for line in text.splitlines()) + 2


def test_problems_come_first_with_a_command_for_their_store_and_leave_room_for_words_and_games(tmp_path, monkeypatch):
    store = write_run(tmp_path / "my store", DOCUMENTS, games(["gates"]), settings={"trials": 9})
    export = "saliency export label-issues --out sheet.csv --run run"
    found = [finding("It reads “\x1b[2J”.", command=export), finding(LONG, "low"), finding(LONG, "low", command="ls")]
    cues = [("odd", "unsure", 0.3), ("weak", "unsure", 0.05), ("good", "fair", 0.8), ("by jo", "unsure", 0.5)]
    pretend(monkeypatch, findings=found, checks=[CUES, LABELS], shortcuts=[shortcut(*each) for each in cues])
    lines = (text := summary(store)).splitlines()
    assert lines[:4] == [
        "3 problems: 1 high, 2 low",
        "  HIGH    It reads “\\x1b[2J”.",
        "          Retrain it.",
        f"          {export} --store '{store}'",
    ]
    assert " ".join(" ".join(lines[4:6]).split()) == f"LOW {LONG.strip()}" and "          ls" in lines
    assert "  To decide:   predictions flip on “by jo” (60%), “odd” (40%). Where that is fair, --accept" in text
    assert "  a  good, film\n  b  bad, film\n" in text and "\nGames: " in text and "the rest" not in text
    monkeypatch.chdir(tmp_path)
    assert f" {export}\n" in summary(store.rename("saliency-store"))


@pytest.mark.parametrize(
    ("settings", "checks", "expected"),
    [
        (
            {},  # a run of the first release, audited again
            [LABELS, CUES, check("identity", 0, "no names")],
            "No problem found|Shortcuts: 12 cues: 10% would have been seen|Labels: 6 labels"
            "|Not tested: identity (no names).",
        ),
        (
            {"trials": 9},
            [CUES, check("label-issues", 0, "no labels"), check("weak-slice", 0, "no labels")],
            "No problem found in what could be tested|Shortcuts: 12 cues: 10% would have been seen"
            "|Not tested: weak slices, labels (no labels).",
        ),
        (
            {"trials": 9},
            [check("artefact", 2, "2 cues: too few texts to tell", None), LABELS],
            "No problem found in what could be tested|Shortcuts: 2 cues: too few texts to tell|Labels: 6 labels",
        ),
        (
            {"trials": 0},
            [check("label-issues", 0, "no labels"), check("identity", 0, "no trials")],
            "Not tested for problems|Not tested: shortcuts, identity (--trials 0); labels (no labels).",
        ),
        (
            {},
            [LABELS],
            "No problem found in what could be tested|Labels: 6 labels"
            "|Not tested: shortcuts (an earlier release made this run, so repeat the audit).",
        ),
    ],
)
def test_no_problem_is_claimed_only_for_what_was_tested(tmp_path, monkeypatch, settings, checks, expected):
    pretend(monkeypatch, findings=[], checks=checks)
    verdict = summary(write_run(tmp_path, DOCUMENTS, settings=settings)).partition("\n\n")[0]
    assert [" ".join(line.split()) for line in verdict.splitlines()] == expected.split("|")


def tried_words(root, *links):
    """Each word flips a sixth of its 48 hosts, which is too few to be put to the user."""
    usual = {"form": "word", "place": "anywhere", "effect": 1, "effect_z": 6, "neutral_flip_rate": 0}
    cues = [row for n, link in enumerate(links) for row in cue(n, f"w{n}", "x....." * 8, link=link, **usual)]
    cues += [{"target": "a", "row_index": row, "action": "host"} for row in range(48)]
    labelled = [each | {"label": each["predicted"]} for each in DOCUMENTS]
    return write_run(root, labelled, cues=cues, settings={"trials": 9})


@pytest.mark.parametrize(("links", "unjudged"), [((None, None), 2), ((3, None), 1), ((3, 1), 0)])
def test_words_that_no_judge_weighed_keep_the_verdict_from_being_whole(tmp_path, links, unjudged):
    text = summary(tried_words(tmp_path, *links))
    assert text.splitlines()[0] == "No problem found" + " in what could be tested" * bool(unjudged)
    assert (f"what cues mean (no judge's opinion on {unjudged} of them)" in text) == bool(unjudged)


def test_the_findings_are_worked_out_again_when_the_run_has_changed(tmp_path):
    assert "no judge's opinion on 1 of them" in summary(tried_words(tmp_path, None))

    def accepting(old):
        return old.model_copy(update={"run": old.run.model_copy(update={"settings": {"accept": ["w0"]}})})

    append_manifest(Store.at(tmp_path), "run", accepting)
    assert summary(tmp_path).startswith("No problem found\n")


@pytest.mark.parametrize("problem_count", [0, 30])
def test_it_fits_one_screen_and_says_where_the_rest_is(tmp_path, monkeypatch, problem_count):
    classes = ["a", "b", *(f"类别{number}" * 20 for number in range(75))]
    text = " ".join(letter * 25 for letter in "电影很好看真的不错啊")
    documents = DOCUMENTS + [document(text, name, [1] * 10) for name in classes[2:]] * 3
    explainers = ["gates", *(f"attcat:{'long' * 20}={number}" for number in range(20))]
    results = [
        {"row_index": 0, "explainer": each, "method": "gates", "metric": f"metric{number}", "value": 0.5}
        | {"weight": 1}
        for each in explainers
        for number in range(15)
    ]
    store = write_run(tmp_path, documents, games(explainers), results, classes=classes, settings={"trials": 9})
    pretend(
        monkeypatch, findings=[finding(LONG, advice=f"{n} {LONG}") for n in range(problem_count)], checks=[CUES, LABELS]
    )
    shown = summary(store)
    assert 30 < height(shown) <= 40 and max(map(cell_len, shown.splitlines()[:-1])) <= 120
    rest = " ".join(shown.partition("have the rest: ")[2].partition("Next:")[0].split())
    if problem_count:
        more = problem_count - shown.count("  HIGH  ")
        assert f"and {more} more ({more} high), in the report and the view findings" in shown
        assert rest == "the top words (class_words), the games (metrics), more metrics (metrics)."
    else:
        listed = shown.partition("Top words by gates\n")[2].partition("\n\n")[0].splitlines()
        assert rest.startswith(f"the words of {77 - len(listed)} more classes (class_words), the games of ")
        assert shown.count("\nrandom ") == 1 and "metric0 ↑" in shown
