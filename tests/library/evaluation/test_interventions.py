import pytest

from saliency_ops.evaluation.interventions import Document
from saliency_ops.problems.cues import END, START, Phrase
from saliency_ops.problems.texts import Texts
from support import tiny


def read(row, max_length=64, side="right"):
    tokenizer = tiny.wordpiece_tokenizer()
    tokenizer.truncation_side = side
    inputs = Texts(tokenizer, max_length)
    return Document.of(0, inputs.encode([row])[0], inputs)


def left(variant):
    example, kept = variant.example, variant.kept(False) & variant.example.content
    spans = zip(example.segments[kept], example.offsets[kept], strict=True)
    return "".join(example.texts[segment][start:end] for segment, (start, end) in spans)


@pytest.mark.parametrize(
    ("row", "words", "rest"),
    [
        (("Unbelievably good", "goodness, unbelievably"), ["unbelievably", "good"], "goodness,"),
        ("good a good film good plot", ["good", "a good film"], "plot"),
        ("a good film, a good plot", ["good film"], "a,agoodplot"),
        ("the film 12 and 7", [r"/\d+/"], "thefilmand"),
    ],
)
def test_a_cue_loses_all_its_tokens_wherever_it_occurs_and_no_longer_word_does(row, words, rest):
    assert left(read(row).without(words)) == rest


def test_a_cue_is_removed_from_a_text_that_is_cut_on_the_left():
    assert left(read("a good old film", 5, "left").without(["old"])) == "goodfilm"


@pytest.mark.parametrize(
    ("row", "words", "phrases"),
    [
        ("a film. Best Wishes, Jo", ["best wishes"], [Phrase("Best Wishes", END)]),
        ("Not bad, the film", ["bad", "not"], [Phrase("Not bad", START)]),
        ("not a film so bad", ["bad", "not"], [Phrase("not", START), Phrase("bad", END)]),
        (("a film", "good news"), ["good"], [Phrase("good", START, 1)]),
        ("not a film", ["bad", "not"], []),
    ],
)
def test_a_document_shows_how_a_cue_is_typed_and_where(row, words, phrases):
    assert read(row).phrases(words) == phrases


def test_a_phrase_goes_into_its_own_text_of_a_pair():
    assert read(("a film", "good")).with_phrases([Phrase("X", START, 1)]) == ["a film", "X good"]


@pytest.mark.parametrize(
    ("side", "place", "expected"),
    [("right", END, "a good old film and X the"), ("left", START, "film X and the plot was bad")],
)
def test_a_phrase_goes_into_the_part_of_a_long_text_that_is_read_and_keeps_clear_of_the_cut(side, place, expected):
    document = read("a good old film and the plot was bad", 8, side)
    assert document.with_phrases([Phrase("X", place)]) == [expected]


def test_a_thai_word_goes_between_any_two_words_and_brings_no_spaces():
    inputs = Texts(tiny.bpe_tokenizer(), 512)
    document = Document.of(0, inputs.encode(["กาแฟอร่อย บริการดี"])[0], inputs)
    found = {document.with_phrases([Phrase("แต่", step / 20)])[0] for step in range(19)}
    assert found == {"แต่กาแฟอร่อย บริการดี", "กาแฟแต่อร่อย บริการดี", "กาแฟอร่อย แต่บริการดี", "กาแฟอร่อย บริการแต่ดี"}
