"""Grouping many texts' tokens in arrays, against a loop over one text's tokens."""

from dataclasses import astuple, replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from saliency_ops.problems.grouping import group_all_tokens
from saliency_ops.problems.texts import Texts
from saliency_ops.problems.words import word_spans
from support import tiny


def plain_words(text, tokens):
    spans, words = list(word_spans(text)), []
    for position, start, end in tokens:
        if touched := [span for span in spans if span[0] < end and start < span[1]]:
            if words and touched[0][0] < words[-1][1]:
                words[-1][1], words[-1][3] = max(touched[-1][1], words[-1][1]), position + 1
            else:
                words.append([touched[0][0], touched[-1][1], words[-1][3] if words else tokens[0][0], position + 1])
    if tokens and spans and not words:
        words.append([*spans[0], tokens[0][0], None])
    if words:
        words[-1][3] = tokens[-1][0] + 1
    return words


@st.composite
def tokenized(draw):
    """Its tokens may be empty, overlap, leave gaps and stop early."""
    text, first = draw(st.text("ab  .'é电", max_size=12)), draw(st.integers(0, 3))
    starts = sorted(draw(st.lists(st.integers(0, len(text)), max_size=8)))
    ends = [min(len(text), start + draw(st.integers(0, 4))) for start in starts]
    return text, [(position, *span) for position, span in enumerate(zip(starts, ends, strict=True), first)]


@settings(max_examples=300, deadline=None)
@given(st.lists(tokenized(), max_size=4))
def test_the_words_are_those_of_a_loop_over_each_text(cases):
    table = np.array([(owner, *token) for owner, (_, own) in enumerate(cases) for token in own], int).reshape(-1, 4)
    words = group_all_tokens([text for text, _ in cases], table[:, 0], table[:, 1], table[:, 2:])
    expected = [(*word, owner) for owner, case in enumerate(cases) for word in plain_words(*case)]
    assert list(map(astuple, words.listed())) == expected


def test_pairs_that_are_cut_get_the_same_words_together_as_alone():
    inputs = Texts(tiny.bpe_tokenizer(), 16)
    examples = inputs.encode([("Was it good?", text) for text in tiny.reviews()[:4]])
    alone = [
        replace(word, segment=2 * number + word.segment)
        for number, example in enumerate(examples)
        for word in inputs.words(example)
    ]
    assert inputs.all_words(examples).listed() == alone and alone[-1].segment == 7
