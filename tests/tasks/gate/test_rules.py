"""The rules of the verdict, on counts and on stores that are small enough to work out by hand."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from saliency_ops import connect
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.gold import Labels
from saliency_ops.tasks.gate.accuracy import Accuracy
from saliency_ops.tasks.gate.classes import ClassMap, candidate_settings
from saliency_ops.tasks.gate.groups import class_groups, p_of_lower_f1, slice_groups
from saliency_ops.tasks.gate.pairing import pair_rows
from saliency_ops.tasks.gate.problems import Flips, Problem
from saliency_ops.tasks.settings.checking import CheckSettings
from support.stores import document, write_run


def accuracy(count, fixed, broken):
    changed = fixed + broken
    return Accuracy(count, changed, 1, count, 0.8, 0.8, fixed, broken, fixed - broken, changed, 0.02, False, False)


@pytest.mark.parametrize(
    ("count", "fixed", "broken", "state"),
    [
        (1000, 60, 110, "failed"),
        (1000, 25, 25, "passed"),
        (1000, 60, 80, "undecided"),
        (40, 0, 0, "undecided"),
        (40, 0, 5, "undecided"),  # five heads in a row come once in 32 times
        (40, 0, 6, "failed"),
        (100_000, 2000, 3000, "passed"),  # the loss is sure, and tolerated
    ],
)
def test_accuracy_passes_fails_or_cannot_tell(count, fixed, broken, state):
    assert accuracy(count, fixed, broken).state == state


@pytest.mark.parametrize(("fixed", "broken"), [(5, 5), (3, 8)])
def test_the_rows_that_it_asks_for_settle_most_checks(fixed, broken):
    count, shares = accuracy(100, fixed, broken).needed_count, [fixed / 100, broken / 100, 1 - (fixed + broken) / 100]

    def settled(count):
        draws = np.random.default_rng(0).multinomial(count, shares, 500).tolist()
        return np.mean([accuracy(count, gained, lost).state != "undecided" for gained, lost, _ in draws])

    assert settled(count // 2) < 0.6 and 0.72 < settled(count) < 0.9


def test_the_test_of_f1_agrees_with_trying_every_exchange_of_answers():
    def change(hits, errors):
        """Of 40 labelled rows both find 20, and both are wrong on 5 others. They differ in 8 hits and 4 errors."""
        return 2 * (20 + hits) / (40 + 25 + hits + errors) - 2 * (28 - hits) / (40 + 25 + 12 - hits - errors)

    changes = [change(sum(each[:8]), sum(each[8:])) for each in product([0, 1], repeat=12)]
    assert p_of_lower_f1(96 / 142, 1, 7, 1, 3) == approx(np.mean([each <= change(1, 3) + 1e-12 for each in changes]))


def paired(root, groups, head="single-label", names=None):
    """Each group is a count, a label, both models' predictions, and a shop. Only the candidate's run has labels."""
    rows = [row for count, *row in groups for _ in range(count)]
    write_run(root, [document("film", old, [1], None, {"shop": shop}) for _, old, _, shop in rows], run_id="old")
    write_run(root, [document("film", new, [1], label, {"shop": shop}) for label, _, new, shop in rows], run_id="new")
    return (views := connect(root)), pair_rows(views, "old", "new", head, names or {}, 0.02)


def test_a_slice_that_got_worse_shows_though_the_whole_did_not(tmp_path):
    groups = [(12, "A", "a", "B", "x"), (18, "A", "a", "A", "x"), (12, "A", "b", "A", "y"), (100, "B", "b", "B", "z")]
    views, whole = paired(
        tmp_path, [*groups, (9, "A", "a", "B", "few"), (9, "A", "b", "A", "z")], names={"A": "a", "B": "b"}
    )
    assert (whole.labelled_count, whole.fixed_count, whole.broken_count, whole.current) == (160, 21, 21, 139 / 160)
    found = {each.name: each for each in slice_groups(views, 0.02, False)}
    assert [name for name, each in found.items() if each.is_worse] == ["shop = x"] and found["shop = y"].is_better
    assert (found["shop = x"].candidate, found["shop = x"].p_value) == (0.6, approx(3 / 2**12))


def test_a_class_fails_when_it_is_lost_but_not_when_recall_is_traded(tmp_path):
    traded = [(30, "a", "a", "b", ""), (30, "b", "a", "b", ""), (170, "a", "a", "a", ""), (170, "b", "b", "b", "")]
    views, _ = paired(tmp_path, [*traded, (25, "c", "c", "a", ""), (25, "a", "c", "a", "")])
    found = {each.name: each for each in class_groups(views, 0.02)}
    assert [name for name, each in found.items() if each.is_worse] == ["c"]
    assert (found["c"].current, found["c"].candidate) == (approx(2 / 3), 0)


@pytest.mark.parametrize(
    ("current", "candidate", "trend"),
    [(4, 40, -1), (40, 4, 1), (30, 50, 0), (0, 5, 0), (70, 98, -1), (100, 100, 0)],
)
def test_a_cue_counts_only_where_one_model_leans_on_it_far_more(current, candidate, trend):
    assert Flips(None, 100, current, candidate, min(current, candidate)).trend(3) == trend


@pytest.mark.parametrize(
    ("current", "candidate", "refusing"),
    [(1, 18, ["nature"]), (24, 87, ["nature"]), (8, 45, ["nature", "sign"]), (2, 90, ["nature", "sign", "nothing"])],
)
def test_the_less_there_is_against_a_cue_the_larger_its_rise_must_be(current, candidate, refusing):
    def refuses(evidence, severity):
        flips = Flips(None, 100, current, candidate, current)
        return Problem("artefact", "a", None, {"evidence": evidence, "severity": severity}, -1, flips).refuses

    assert [each for each in ("nature", "sign", "meaning", "nothing") if refuses(each, "medium")] == refusing
    assert not refuses("nature", "low")


def class_map(current, candidate, *entries, head="single-label"):
    old, new = SimpleNamespace(classes=current, head="single-label"), SimpleNamespace(classes=candidate, head=head)
    return ClassMap.between(old, new, entries)


def test_classes_match_in_any_case_or_by_the_map_and_options_follow():
    assert class_map(["bad", "good"], ["GOOD", "Bad", "odd"]).names == {"GOOD": "good", "Bad": "bad", "odd": "odd"}
    settings = CheckSettings(model="new", against="old", class_map=["yes=Good", "no=bad"], target="good", alert="drift")
    found, own = class_map(["bad", "good"], ["yes", "no"], *settings.class_map), candidate_settings(settings)
    own = found.for_candidate(own, Labels(form="class", classes={"0": "bad", "1": "good"}), ["2="])
    assert (own.label_map, own.target, own.alert) == (("0=no", "1=yes", "2="), ("yes",), ())
    assert found.for_current(settings.of_current()).label_map == ("yes=good", "no=bad")


@pytest.mark.parametrize(
    ("candidate", "entries", "head", "message"),
    [
        (["bad", "pos"], [], "single-label", "Only the candidate has the class 'pos'"),
        (["x", "y"], ["x=", "y="], "single-label", "no class in common"),
        (["x", "y"], ["x"], "single-label", "NEW=OLD"),
        (["x", "y"], ["bad=x"], "single-label", "no class 'bad'"),
        (["bad", "good"], [], "multi-label", "cannot be compared"),
    ],
)
def test_classes_that_do_not_fit_are_refused(candidate, entries, head, message):
    with pytest.raises(InputError, match=message):
        class_map(["bad", "good"], candidate, *entries, head=head)
