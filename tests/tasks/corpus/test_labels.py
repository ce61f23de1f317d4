import pytest

from saliency_ops import InputError
from saliency_ops.tasks.corpus.labels import match_labels, parse_label_map
from saliency_ops.tasks.settings import Reading

CLASSES = ["NEGATIVE", "POSITIVE"]


def match(labels, classes=CLASSES, given=None, is_guessed=False):
    return match_labels(dict.fromkeys(labels, 10), classes, given or {}, is_guessed)


def test_labels_are_names_in_any_case_or_indexes():
    mapping = {"0": "NEGATIVE", "1.0": "POSITIVE", "true": "POSITIVE", "Negative": "NEGATIVE"}
    guess = "Reading labels as indexes: 0 is NEGATIVE, 1.0 is POSITIVE, true is POSITIVE."
    assert match([*mapping, "-1", "NA"]) == (mapping, [guess])


def test_minus_one_beside_one_is_never_taken_for_a_missing_label():
    with pytest.raises(InputError, match="'-1'"):
        match_labels({"1": 99, "-1": 1}, CLASSES, {}, is_guessed=False)
    assert match(["-1", "1"], given={"-1": "NEGATIVE"})[0] == {"-1": "NEGATIVE", "1": "POSITIVE"}
    assert match(["-1"]) == ({}, [])
    with pytest.raises(InputError, match="'-1'"):
        match(["-1", "+1"], given={"+1": "POSITIVE"})
    both = {"-1": "NEGATIVE", "1": "POSITIVE"}
    assert match(["-1.0", "+1"], given=both) == ({"-1.0": "NEGATIVE", "+1": "POSITIVE"}, [])


def test_classes_that_are_numbers_get_one_reading_for_all_labels():
    assert match("123", classes="123")[0] == {"1": "1", "2": "2", "3": "3"}
    assert match("012", classes="123")[0] == {"0": "1", "1": "2", "2": "3"}


def test_a_few_strays_are_unlabelled_with_a_notice():
    mapping, (_, notice) = match_labels({"0": 50, "1": 50, "neutral": 2}, CLASSES, {}, is_guessed=False)
    assert mapping == {"0": "NEGATIVE", "1": "POSITIVE"}
    assert "2 rows ('neutral')" in notice


def test_labels_that_count_from_one_are_never_shifted():
    with pytest.raises(InputError, match="indexes from 0"):
        match([str(number) for number in range(1, 21)], classes=list("abcdefghijklmnopqrst"))


def test_a_guessed_column_that_does_not_fit_is_dropped_with_a_notice():
    mapping, (notice,) = match("0123", is_guessed=True)
    assert mapping == {} and "not used" in notice


def test_the_map_settles_the_rest():
    given = parse_label_map(["1=negative", "2=positive", "3="], CLASSES)
    assert match("123", given=given) == ({"1": "NEGATIVE", "2": "POSITIVE"}, [])
    with pytest.raises(InputError, match="no class 'good'"):
        parse_label_map(["1=good"], CLASSES)


def test_a_stored_request_may_hold_no_label_or_one_name():
    assert [Reading.model_validate({"label": each}).label for each in (None, "vote")] == [(), ("vote",)]
