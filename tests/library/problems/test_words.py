"""Words are spans of the text as typed, the same whatever the tokenizer."""

import subprocess
import sys

import pyarrow.compute as pc
import pytest
import regex
from hypothesis import given, settings
from transformers import AutoTokenizer

from saliency_ops.problems.texts import Texts
from saliency_ops.problems.words import UNSPACED, distinct_words, group_tokens, normalise, split_words, word_spans
from support import tiny
from support.unicode import normalising_sentencepiece, texts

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
    assert spellings(problem, "电影非常好看 naïve") == ["电影", "非常", "好看", "naïve"]


def test_no_character_is_doubled_or_lost_and_each_token_is_in_one_word(problem):
    typed = [*WORDS, "这部电影很好 naïve", "good👍bad!👍", "<s>old</s>", "x" * 150, "a\u00a0b\u3000c", *tiny.reviews()]
    for text, example in zip(typed, problem.encode(typed), strict=True):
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


@pytest.mark.parametrize(
    "words",
    [
        "กาแฟ อร่อย แต่ บริการ แย่",
        "ພາສາ ລາວ ແຊບ ຫຼາຍ",
        "ខ្ញុំ ស្រឡាញ់ អ្នក ។",
        "ကျောင်း သွား မည် ။",
        "电影 非常 好看 ！",
        "コンピューター ゲーム が 好き です",
        "👍 𠮷 。 iphone 很 贵 ， 2026 年",
    ],
)
def test_scripts_without_spaces_get_words(words):
    assert split_words(words.replace(" ", "")) == words.split()


def test_a_token_that_spans_words_joins_those_and_no_others():
    text, tokens = "电影非常好看", [(1, 0, 1), (2, 1, 2), (3, 2, 6)]
    words = [(text[each.char_start : each.char_end], each.token_start) for each in group_tokens(text, tokens)]
    assert words == [("电影", 1), ("非常好看", 3)]


@pytest.mark.slow
def test_xlm_r_gets_the_words_of_thai_and_chinese():
    problem = Texts(AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base"), 512)
    thai = ["อาหาร อร่อย มาก", "พนักงาน บริการ แย่", "กาแฟ อร่อย แต่ บริการ แย่", "ขนม อร่อย มาก"]
    joined = ["ห้องพัก แย่ มาก", "这部 电影 非常好看"]  # it has the tokens ห้องพัก, 这部 and 非常好
    for words in *thai, *joined:
        assert spellings(problem, words.replace(" ", "")) == words.split()


# Rule 1, by which older stores and tables were counted.
_SINGLE = r"[\p{Han}\p{Hiragana}]"
_LETTER = rf"[\w--{_SINGLE}]"
_SIGN = r"[[\p{P}\p{S}]--[_\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]]"
RULE_1 = regex.compile(rf"(?V1){_SINGLE}\p{{M}}*|{_LETTER}+(?:['’]{_LETTER}+)*|{_SIGN}[{_SIGN}\p{{M}}]*|(?=\S)\X")


@settings(max_examples=500, deadline=None)
@given(texts())
def test_words_hold_each_character_once_and_in_scripts_with_spaces_are_those_of_rule_1(text):
    joined = "".join(text[start:end] for start, end in word_spans(text))
    assert regex.sub(r"\s", "", joined) == regex.sub(r"\s", "", text)
    spaced = pc.replace_substring_regex([text], UNSPACED, "")[0].as_py()
    assert list(word_spans(spaced)) == [match.span() for match in RULE_1.finditer(spaced)]


def test_every_ascii_character_is_read_as_by_rule_1():
    characters = list(map(chr, range(128)))
    for text in (f"a{first}{second}b {first}" for first in characters for second in characters):
        assert list(word_spans(text)) == [match.span() for match in RULE_1.finditer(text)], text


def test_arrow_finds_the_letters_of_the_unspaced_scripts_and_no_others():
    everything = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))
    found = pc.replace_substring_regex([everything], "[^" + UNSPACED[1:], "")[0].as_py()
    assert list(found) == regex.findall(UNSPACED, everything)
    scripts = "".join(rf"\p{{scx={each}}}" for each in ("Han", "Hira", "Kana", "Thai", "Lao", "Khmer", "Myanmar"))
    assert not regex.findall(rf"[^{scripts}\p{{Unassigned}}]", found)
    letters = rf"(?V1){_SINGLE}|[\p{{L}}&&[\p{{Katakana}}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]]"
    assert set(regex.findall(letters, everything)) <= set(found)


def test_text_with_spaces_needs_no_icu():
    code = "import sys; sys.modules['icu4py'] = None; from saliency_ops.problems.words import *; print(*split_words('A café!'))"  # noqa: E501
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8") == "a café !\n"
