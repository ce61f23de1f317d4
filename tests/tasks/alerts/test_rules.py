import pytest
from pytest import approx

from saliency_ops import connect
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.alerts.judging import judge_run
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.manifest import append_manifest
from support.stores import cue, curve, document, finished_run, write_run

GOOD, BAD = document("good film", "a", [3, 1]), document("bad film", "b", [3, -1])
NEWS = document("news film", "a", [3, 1])


def settings(**options):
    return AuditSettings(model="tiny", **options)


def judge(root, run_id="run", **options):
    return judge_run(finished_run(root, run_id, settings(**options)))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """In class a of `run`, good sums to 90, film to 40 and news to 30. In class b, film is below zero."""
    root = tmp_path_factory.mktemp("store")
    write_run(root, [GOOD] * 80 + [BAD] * 40, run_id="old")
    return write_run(root, [GOOD] * 30 + [NEWS] * 10 + [BAD] * 80)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [("a", "film", 2), ("a", "news", 3)]),
        ("rank=2", [("a", "film", 2)]),
        ("min_docs=11", [("a", "film", 2)]),
        ("rank=3, min-docs=41", []),
    ],
)
def test_a_watched_word_fires_where_it_speaks_for_a_class(store, options, expected):
    found = judge(store, watch=["NEWS", " film", "absent", "'"], alert=f"watched-word:{options}")
    assert [(each.target, each.word, each.value) for each in found] == expected


def test_drift_names_the_words_and_the_rates(store):
    found = judge(store, alert="drift", baseline="ol")
    assert "“news” rose in a: more frequent." in [each.message for each in found]
    assert {each.target: each.value for each in found if not each.word} == approx({"a": -1 / 3, "b": 1 / 3})
    assert judge(store, alert="drift:min_effect=2", baseline="old") == judge(store, alert="drift", baseline="run") == []


def test_an_alert_that_cannot_be_judged_fires_and_the_others_still_run(store):
    blind, watched = judge(store, alert="drift", baseline="gone", watch="good")
    assert "could not be judged" in blind.message and watched.word == "good"


def test_the_view_has_the_latest_judgement(store):
    def shown():
        return connect(store).sql("select audit, alert, rank, method, word from alerts order by rank").fetchall()

    judge(store, watch=["news", "good"])
    judge(store)
    assert shown() == [("nightly", "watched-word", rank, "gates", word) for rank, word in [(1, "good"), (2, "news")]]
    judge(store, watch="absent")
    assert shown() == []


def test_a_shortcut_is_new_if_it_is_sure_now_and_was_not_before(tmp_path):
    """The lower end of Wilson's interval is 0.84 for 20 flips in 20, 0.53 for 15 and 0.48 for 14."""

    def write(run_id, flips, **options):
        rows = []
        for number, (word, count) in enumerate(flips.items()):
            key = {"cue": number, "target": "a"}
            rows.append(key | {"row_index": 99, "words": [word], "weight": 5})
            rows += [key | {"row_index": row, "action": "insertion", "is_flipped": row < count} for row in range(20)]
        write_run(tmp_path, [GOOD], cues=rows, run_id=run_id, **options)

    def fired(**options):
        return [(each.word, each.value) for each in judge(tmp_path, **options)]

    write("old", {"known": 15, "grown": 14})
    write("run", {"known": 20, "grown": 20, "fresh": 15, "weak": 14, "fair": 20}, settings={"accept": ["fair"]})
    assert fired(alert="new-shortcut", baseline="old") == [("grown", 1), ("fresh", 0.75)]
    assert fired(alert="new-shortcut:flip_rate=0.8", baseline="old") == [("grown", 1), ("known", 1)]
    assert fired(alert="new-shortcut") == [("grown", 1), ("known", 1), ("fresh", 0.75)]
    assert "against 70% before" in judge(tmp_path, alert="new-shortcut", baseline="old")[0].message


def test_a_fair_cue_raises_no_alert_until_it_becomes_an_artefact(tmp_path):
    """Every cue flips 20 of 20. Markup is an artefact, and a word is fair if the judge links it to the class."""
    signs = {"fair": {"form": "word", "link": 3}, "unsure": {"form": "word"}, "artefact": {"form": "markup"}}

    def write(run_id, **verdicts):
        cues = [row for number, word in enumerate(verdicts) for row in cue(number, word, "x" * 20)]
        moving = {"row_index": 1000, "effect_z": 9, "neutral_flip_rate": 0}
        evidence = [moving | signs[verdict] | {"cue": number} for number, verdict in enumerate(verdicts.values())]
        write_run(tmp_path, [GOOD], cues=cues, run_id=run_id, tables={"evidence": evidence})

    write("old", turned="fair", wavering="fair", told="unsure")
    write("run", turned="artefact", wavering="unsure", told="artefact", great="fair", doubtful="unsure")
    found = judge(tmp_path, alert="new-shortcut", baseline="old", games=0)
    assert [(each.word, each.message.rpartition(". ")[2]) for each in found] == [
        ("turned", "It is an artefact."),
        ("doubtful", "If that is fair, --accept it."),
    ]


def test_rows_fire_above_their_share_and_not_at_it(tmp_path):
    counts = {"doc_count": 100, "failed_count": 29, "skipped_count": 1}
    write_run(tmp_path, [GOOD])
    append_manifest(
        Store.at(tmp_path), "run", lambda old: old.model_copy(update={"run": old.run.model_copy(update=counts)})
    )
    assert judge(tmp_path, alert=["failed-rows:share=0.29", "skipped-rows"]) == []
    found = judge(tmp_path, alert=["failed-rows:share=0.28", "skipped-rows:share=0"])
    assert [(each.alert, each.value) for each in found] == [("failed-rows", 0.29), ("skipped-rows", 0.01)]


def test_an_explainer_must_beat_random_in_one_game_on_enough_documents(tmp_path, capsys):
    hiding = {"random": "aab", "same": "aab", "worse": "aaa", "better": "abb"}
    games = [
        step
        for row in range(3)
        for explainer, steps in hiding.items()
        for step in curve(row, explainer, "hiding", steps) + curve(row, explainer, "revealing", "bba")
    ]
    write_run(tmp_path, [GOOD] * 3, games)
    assert [each.explainer for each in judge(tmp_path, alert="no-better-than-random:min_docs=3")] == ["worse", "same"]
    assert judge(tmp_path, alert="no-better-than-random") == [] and "fewer than 50" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alert": "drift:alfa=0.1"}, "Did you mean 'alpha'"),
        ({"alert": "drift:alpha"}, "alpha of the alert drift cannot be ''"),
        ({"alert": "drift:min_effect=nan"}, "finite"),
        ({"alert": "drift:windows=0"}, "greater than or equal to 1"),
        ({"alert": "failed-rows:share=5"}, "less than 1"),
        ({"alert": "failed-rows:share=0,share=0.1"}, "twice"),
        ({"alert": ["failed-rows", "failed-rows:share=0.1"]}, "twice"),
        ({"alert": "drift"}, "something to compare with"),
        ({"alert": "no-better-than-random", "games": 0}, "needs the games"),
        ({"alert": "new-shortcut", "trials": 0}, "needs the trials"),
        ({"alert": "watched-word"}, "--watch"),
        ({"watch": "e-mail"}, "Watch one of '-', 'e', 'mail'"),
        ({"watch": " "}, "one word"),
        ({"notify": "webhook/data"}, "nothing to tell"),
        ({"alert": "findings:severity=grave"}, "'high'"),
    ],
)
def test_an_alert_that_could_never_fire_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        parse_rules(settings(**options))


def test_alerts_are_no_part_of_a_runs_settings():
    assert settings(alert="drift", watch="she", notify="a/b", baseline="old").of_results() == settings().of_results()
