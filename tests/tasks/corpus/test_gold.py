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


@pytest.mark.parametrize(("odd", "notice_count"), [("[-1, -1, -1]", 1), ("[1, 0]", 2), ("[1, -1, 0]", 2)])
def test_an_odd_row_does_not_turn_flags_into_indexes(odd, notice_count):
    reading, notices = read(["[0, 0, 1]", "[0, 1, 1]", odd])
    assert (reading.classes_of("[0, 0, 1]"), reading.classes_of(odd)) == (["rude, or worse"], None)
    assert len(notices) == notice_count


def test_flags_for_another_number_of_classes_are_refused():
    with pytest.raises(InputError, match="not a 0 or 1 for each of the 3 classes"):
        read(["[0, 0, 1, 0]", "[1, 1, 0, 0]"])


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


def test_answers_are_read_as_python_prints_them():
    assert parse_answers(str({"text": ["it's"], "answer_start": [4]})) == [("it's", 4)]
    assert parse_answers("[print(1)]") is None
