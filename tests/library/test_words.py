"""Words are spans of the text as typed, the same whatever the tokenizer."""

import pytest

from saliency_ops.problems.texts import Texts
from saliency_ops.words import distinct_words, normalise
from support import tiny
from support.unicode import normalising_sentencepiece

WORDS = {
    "ok 👍🏽 i ⭢ j": ["ok", "👍🏽", "i", "⭢", "j"],
    "unbelievably\nbad": ["unbelievably", "bad"],
    "foo 雲 bar": ["foo", "雲", "bar"],
    "a naïve Café": ["a", "naïve", "Café"],
    "a nai\u0308ve cafe\u0301": ["a", "nai\u0308ve", "cafe\u0301"],
    "  Not good,\t\tnot bad...  \n": ["Not", "good", ",", "not", "bad", "..."],
    "It isn't, it isn’t": ["It", "isn't", ",", "it", "isn’t"],
    "This is[SEP]a [MASK] test": ["This", "is", "[", "SEP", "]", "a", "[", "MASK", "]", "test"],
    "<b>old</b>": ["<", "b", ">", "old", "</", "b", ">"],
    "<s>old</s>": ["<", "s", ">", "old", "</", "s", ">"],
    "so!\ufe0fgood": ["so", "!\ufe0f", "good"],
    "we 👨‍👩‍👧 go 🇫🇷": ["we", "👨‍👩‍👧", "go", "🇫🇷"],
}


@pytest.fixture(scope="module", params=[tiny.wordpiece_tokenizer, tiny.bpe_tokenizer, tiny.sentencepiece_tokenizer])
def problem(request):
    return Texts(request.param(), 512)


def spellings(problem, text):
    (example,) = problem.encode([text])
    return [text[word.char_start : word.char_end] for word in problem.words(example)]


@pytest.mark.parametrize("text", WORDS)
def test_every_tokenizer_gives_the_same_words(problem, text):
    assert spellings(problem, text) == WORDS[text]


def test_byte_pieces_make_whole_characters():
    problem = Texts(tiny.bpe_tokenizer(), 512)
    assert spellings(problem, "这部电影很好 naïve") == [*"这部电影很好", "naïve"]


def test_no_character_is_doubled_or_lost_and_each_token_is_in_one_word(problem):
    texts = [*WORDS, "这部电影很好 naïve", "good👍bad!👍", "<s>old</s>", "x" * 150, "a\u00a0b\u3000c", *tiny.reviews()]
    for text, example in zip(texts, problem.encode(texts), strict=True):
        assert "".join(spellings(problem, text)) == "".join(text.split())
        positions = [each for word in problem.words(example) for each in range(word.token_start, word.token_end)]
        assert positions == list(range(1, len(example) - 1)), text


def test_a_word_owns_the_tokens_that_spell_it():
    problem, text = Texts(tiny.wordpiece_tokenizer(), 512), "unbelievably 雲 bad"
    (example,) = problem.encode([text])
    tokens = problem.tokens(example)
    owned = [tokens[word.token_start : word.token_end] for word in problem.words(example)]
    assert owned == [["unbel", "##ievably"], ["[UNK]"], ["bad"]]


def test_a_word_that_the_cut_falls_in_keeps_its_spelling():
    problem = Texts(tiny.wordpiece_tokenizer(), 4)
    assert spellings(problem, "an unbelievably bad film") == ["an", "unbelievably"]


def test_words_are_counted_whatever_their_case_apostrophe_or_unicode_form():
    assert normalise("Isn’t") == "isn't"
    assert distinct_words("Café, CAFE\u0301 and café") == {"café", ",", "and"}


@pytest.mark.parametrize(
    ("make", "text"),
    [(tiny.wordpiece_tokenizer, "go\xadod fi\u200blm"), (normalising_sentencepiece, "\ufeffgood \u200efilm")],
)
def test_invisible_characters_that_a_token_spans_do_not_make_another_word(make, text):
    assert [normalise(word) for word in spellings(Texts(make(), 512), text)] == ["good", "film"]


@pytest.mark.parametrize("word", ["👨\u200d👩\u200d👧", "می\u200cروم", "\u200b"])
def test_a_joiner_and_an_invisible_character_on_its_own_are_kept(word):
    assert normalise(word) == word
