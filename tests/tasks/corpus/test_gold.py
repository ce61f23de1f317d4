import pytest

from saliency_ops import InputError
from saliency_ops.tasks.corpus.gold import parse_answers, read_labels

TAGS = ["food", "film", "rude, or worse"]


def read(labels, head="multi-label", classes=TAGS, is_guessed=False):
    return read_labels(dict.fromkeys(labels, 1), head, classes, {}, is_guessed)


@pytest.mark.parametrize(
    "labels",
    [
        ['["food", "film"]', '["film"]', "[]"],
        ["[0, 1]", "[1]", "[]"],
        ["[1, 1, 0]", "[0, 1, 0]", "[0, 0, 0]"],
        ["[1. 1. 0.]", "[0. 1. 0.]", "[0. 0. 0.]"],
        ["[true, true, false]", "[false, true, false]", "[false, false, false]"],
        ["['food' 'film']", "['film']", "[]"],
        ["Food; FILM", "film", "[]"],
        ["0,1", "1", "[]"],
    ],
)
def test_several_labels_are_read_in_any_usual_form(labels):
    reading, _ = read(labels)
    assert [reading.classes_of(label) for label in labels] == [["food", "film"], ["film"], []]


def test_a_class_with_a_comma_in_its_name_stays_whole():
    assert read(["rude, or worse", "food"])[0].classes_of("rude, or worse") == ["rude, or worse"]


def test_one_synonym_names_an_imagenet_class():
    reading, _ = read(["tabby_cat", "Tench"], "single-label", ["tench, Tinca tinca", "tabby, tabby cat"])
    assert reading.classes == {"tabby_cat": "tabby, tabby cat", "Tench": "tench, Tinca tinca"}


def test_a_regressions_labels_must_be_numbers():
    sides = ["low", "high"]
    assert read(["1", "2.5"], "regression", sides)[0].form == "number"
    assert "'n/a', are not numbers. Those rows count" in read(["1", "n/a"], "regression", sides)[1][0]
    assert read(["good"], "regression", sides, is_guessed=True)[0].form == "none"
    with pytest.raises(InputError, match="'good', are not numbers"):
        read(["good"], "regression", sides)


@pytest.mark.parametrize(
    ("label", "answers"),
    [
        ('{"text": ["a", "b"], "answer_start": [3, 9]}', [("a", 3), ("b", 9)]),
        ('[{"text": "a", "answer_start": 3}]', [("a", 3)]),
        ('{"text": [], "answer_start": []}', []),
        ('["a"]', [("a", None)]),
        ("Paris", [("Paris", None)]),
        ('{"text": ["a"], "answer_start": [1, 2]}', None),
        ('{"span": 1}', None),
    ],
)
def test_answers_are_read_as_squad_has_them_or_as_text(label, answers):
    assert parse_answers(label) == answers
