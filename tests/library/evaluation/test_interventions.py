import pytest

from saliency_ops.evaluation.interventions import with_phrases, without_words
from saliency_ops.problems.texts import Texts
from support import tiny


def read(row, max_length=64):
    inputs = Texts(tiny.wordpiece_tokenizer(), max_length)
    (example,) = inputs.encode([row])
    return example, inputs.words(example)


def outcomes(row, phrases, max_length=64):
    example, words = read(row, max_length)
    return {tuple(with_phrases(example, words, phrases, str(seed))) for seed in range(60)}


def test_a_word_loses_all_its_tokens_wherever_it_occurs_and_no_longer_word_does():
    variant = without_words(*read(("Unbelievably good", "goodness, unbelievably")), ["unbelievably", "good"])
    starts, ends = variant.example.offsets[variant.kept(False) & variant.example.content].T
    assert "".join(variant.example.texts[1][start:end] for start, end in zip(starts, ends, strict=True)) == "goodness,"


@pytest.mark.parametrize(
    ("row", "phrases", "expected"),
    [
        ("a well-made film.", [(0, "X")], ["X a well-made film.", "a X well-made film.", "a well-made X film."]),
        ("a film", [(0, "X"), (0, "Y")], ["X Y a film", "X a Y film", "a X Y film"]),
        ("电影好看", [(0, "X")], ["X 电影好看", "电影 X 好看"]),
        ("电影，好看。", [(0, "非常")], ["非常电影，好看。", "电影，非常好看。"]),
        ("a film", [(0, "非常")], ["非常 a film", "a 非常 film"]),
    ],
)
def test_phrases_go_between_words_in_their_order(row, phrases, expected):
    assert outcomes(row, phrases) == {(each,) for each in expected}


def test_a_phrase_goes_into_its_own_text_of_a_pair():
    assert outcomes(("a film", "good"), [(1, "X")]) == {("a film", "X good")}


def test_a_phrase_goes_into_the_part_of_a_long_text_that_is_read():
    assert outcomes("a good old film", [(0, "X")], max_length=4) == {("X a good",), ("a X good",)}


def test_a_thai_word_goes_between_any_two_words_and_brings_no_spaces():
    inputs = Texts(tiny.bpe_tokenizer(), 512)
    (example,) = inputs.encode(["กาแฟอร่อย บริการดี"])
    found = {with_phrases(example, inputs.words(example), [(0, "แต่")], str(seed))[0] for seed in range(60)}
    assert found == {"แต่กาแฟอร่อย บริการดี", "กาแฟแต่อร่อย บริการดี", "กาแฟอร่อย แต่บริการดี", "กาแฟอร่อย บริการแต่ดี"}
