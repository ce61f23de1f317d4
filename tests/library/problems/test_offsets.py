"""On any Unicode, the offsets of tokens and words slice out of the text what the tokens spell."""

from itertools import accumulate, pairwise

import numpy as np
import pytest
import regex
from hypothesis import given, settings, strategies

from saliency_ops.problems.texts import Texts
from support import unicode
from support.unicode import TOKENIZERS, bytes_of

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
ROWS = unicode.texts() | strategies.tuples(unicode.texts(), unicode.texts())
# Once a control character is dropped, a mark after it joins the letter before it, which is in another word.
SPELLABLE = unicode.texts().filter(lambda text: not regex.search(r"[\x01\x1b\x1c\x7f]\p{M}", text))
# Marks that follow a mark, or a character that expands, are reordered or dropped while their offsets stay put.
# The tokens there are right only as a word.
MOVED_MARKS = regex.compile(r"[\p{M}\P{Decomposition_Type=None}]\p{C}*[\p{M}ﾞﾟ]")


@pytest.fixture(scope="module", params=TOKENIZERS)
def inputs(request):
    return Texts(TOKENIZERS[request.param](), 4096)


@pytest.fixture(scope="module")
def byte_level():
    return Texts(TOKENIZERS["byte-level"](), 4096)


@pytest.fixture(scope="module", params=["wordpiece", "sentencepiece"])
def normalising(request):
    return Texts(TOKENIZERS[request.param](), 4096)


def by_text(inputs, row):
    """Each text of the row, with its tokens as {position: (token, start, end)}, and its words."""
    (example,) = inputs.encode([row])
    tokens, words = inputs.tokens(example), inputs.words(example)
    assert not example.offsets[~example.content].any()
    for segment, text in enumerate([row] if isinstance(row, str) else row):
        own = np.flatnonzero(example.content & (example.segments == segment)).tolist()
        spans = {position: (tokens[position], *example.offsets[position].tolist()) for position in own}
        yield text, spans, [word for word in words if word.segment == segment]


def normalised(inputs, text):
    """What the vocabulary is asked to spell, without the gaps between words."""
    return regex.sub(r"[\s▁]", "", inputs.tokenizer.backend_tokenizer.normalizer.normalize_str(text))


def pattern(inputs, tokens):
    """What the tokens spell, without their marks of a word's start or middle. An unknown one may be anything."""
    return "".join(
        ".*" if token == inputs.tokenizer.unk_token else regex.escape(regex.sub(r"^##(?=.)|[\s▁]", "", token))
        for token in tokens
    )


@pytest.mark.parametrize(
    ("text", "slices"),
    [
        ("\x1b\x01good film", ["good", "film"]),
        ("so…\x1b good", ["so", "…", "…", "…", "good"]),
        ("e\u0301 film", ["e\u0301", "e\u0301", "film"]),
        ("\u1112\u1161\u11ab good", ["\u1112\u1161\u11ab", "\u1112\u1161\u11ab", "good"]),
    ],
    ids=ascii,
)
def test_offsets_hold_where_sentencepiece_drops_or_composes_characters(text, slices):
    ((_, spans, _),) = by_text(Texts(TOKENIZERS["sentencepiece"](), 512), text)
    assert [text[start:end].strip() for _, start, end in spans.values()] == slices


@seeded
@given(ROWS)
def test_a_byte_piece_has_the_characters_of_its_bytes_and_a_words_pieces_reassemble_it(byte_level, row):
    for text, spans, words in by_text(byte_level, row):
        pieces = [bytes_of(token) for token, _, _ in spans.values()]
        assert b"".join(pieces) == text.encode()
        owners = [index for index, character in enumerate(text) for _ in character.encode()]
        for piece, stop, (_, start, end) in zip(pieces, accumulate(map(len, pieces)), spans.values(), strict=True):
            assert text[start:end].strip(" ") == text[owners[stop - len(piece)] : owners[stop - 1] + 1].strip(" ")
        for word in words:
            spelt = b"".join(bytes_of(spans[position][0]) for position in range(word.token_start, word.token_end))
            assert spelt.decode().split() == text[word.char_start : word.char_end].split()
        assert "".join("".join(text[word.char_start : word.char_end] for word in words).split()) == "".join(
            text.split()
        )


@seeded
@given(SPELLABLE | strategies.tuples(SPELLABLE, SPELLABLE))
def test_the_slices_of_tokens_and_words_spell_them_once_normalised_and_no_text_is_left_out(normalising, row):
    for text, spans, words in by_text(normalising, row):
        for token, start, end in () if MOVED_MARKS.search(text) else spans.values():
            # The characters at its ends may expand, as ½ does, into more than this token.
            spelling, inner = pattern(normalising, [token]), normalised(normalising, text[start + 1 : end - 1])
            assert regex.search(spelling, normalised(normalising, text[start:end]), regex.DOTALL)
            assert token == normalising.tokenizer.unk_token or len(inner) <= len(token)
        slices = [normalised(normalising, text[word.char_start : word.char_end]) for word in words]
        for word, spelling in zip(words, slices, strict=True):
            tokens = [spans[position][0] for position in range(word.token_start, word.token_end)]
            assert regex.fullmatch(pattern(normalising, tokens), spelling, regex.DOTALL)
        assert "".join(slices) == normalised(normalising, text)


@seeded
@given(ROWS)
def test_words_are_in_order_and_each_token_is_in_one(inputs, row):
    for text, spans, words in by_text(inputs, row):
        assert all(0 <= start <= end <= len(text) for _, start, end in spans.values())
        assert all(0 <= word.char_start < word.char_end <= len(text) for word in words)
        assert all(one.char_end <= other.char_start for one, other in pairwise(words))
        owned = [position for word in words for position in range(word.token_start, word.token_end)]
        has_ink = any(regex.search(r"\S", text[start:end]) for _, start, end in spans.values())
        assert owned == list(spans) if has_ink else not words


@settings(seeded, max_examples=40)
@given(strategies.tuples(SPELLABLE, SPELLABLE))
def test_each_text_of_a_pair_has_the_tokens_and_offsets_that_it_has_alone(inputs, pair):
    for text, spans, _ in by_text(inputs, pair):
        ((_, alone, _),) = by_text(inputs, text)
        assert list(spans.values()) == list(alone.values())


@settings(seeded, max_examples=40)
@given(ROWS, strategies.integers(6, 16), strategies.booleans())
def test_a_cut_or_a_window_keeps_each_tokens_offsets(inputs, row, max_length, in_windows):
    def listed(example):
        columns = example.segments, example.inputs["input_ids"], *example.offsets.T
        return [tuple(each) for each in np.stack(columns, 1)[example.content].tolist()]

    (whole,), (cut,) = inputs.encode([row]), Texts(inputs.tokenizer, max_length, in_windows=in_windows).encode([row])
    assert len(cut) + cut.unread_count == len(whole)
    for part in (cut, *(window.example for window in cut.windows)):
        remaining = iter(listed(whole))
        assert all(token in remaining for token in listed(part))
