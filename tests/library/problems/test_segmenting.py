"""Each expected sentence is written out, and the text is made by joining them."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saliency_ops.problems import segmenting
from saliency_ops.problems.segmenting import sentence_spans


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


@pytest.mark.parametrize(
    ("gap", "expected"),
    [
        (" ", ["Dr. Smith met Mr. Jones and Prof. Lee.", "They paid $3.50 for 2.5 kg.", "Was it enough?", "No!"]),
        (" ", ["Some cities, e.g. Paris, are dear, i.e. Europe is.", "It is Ali vs. Frazier in the U.S. Army."]),
        (" ", ["J. K. Rowling lives in the U.K.", "The rest of us do not."]),
        (" ", ["it was bad.", "dr. smith came .", "we left"]),
        (" ", ['"Why?" he asked.', "See www.example.com/a.html?b=c now."]),
        (" ", ["Dr. Who reads a paper, e.g. The Times.", "It isn't.", "Plan A\xa0."]),
        (" ", ['"All of it is quoted.', 'It still has two."', "(So has this.", "Yes.)", "“And this.”"]),
        (" ", ["Sad :( it was cold.", 'It is 5" long.', "Glad :) it is over."]),
        ("", ["他来了。", "「走吧！」", "我们走了。"]),
        ("  ", ["😀 is no letter.", "Ünïcode counts in characters."]),
        ("", ["今天很好。", "我们走吧！", "好吗？"]),
        (" ", ["यह अच्छा है।", "वह बुरा है।"]),
        ("\n", ["A line that is\nwrapped goes on.", "So does\nThis one."]),
        ("\r\n\r\n", ["A title", "The body."]),
    ],
)
def test_sentences_end_where_a_reader_would_end_them(gap, expected):
    assert sentences(f" {gap.join(expected)}\n") == expected


@given(st.text(st.characters() | st.sampled_from(list(".!?。\"'“”() \n\r…Aa1😀\ud800\xa0"))))
def test_the_sentences_of_any_text_hold_all_but_its_white_space_in_order(text):
    found = sentences(text)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(each and each == each.strip() for each in found)


@pytest.mark.parametrize("gap", ["", " "])
def test_a_long_text_is_read_in_bounded_stretches_and_split_as_a_short_one_is(gap, monkeypatch):
    short = ['Dr. Who said "stop" to Mr. Lee.', "It cost 3.5 pounds."] if gap else ["今天很好。", "我们走吧！"]
    expected = [*short * 500, f"A {'Mr. Long ' * 1500}name!", *short * 500]
    lengths, find = [], segmenting.sentencex.get_sentence_boundaries
    monkeypatch.setattr(
        segmenting.sentencex, "get_sentence_boundaries", lambda *given: lengths.append(len(given[1])) or find(*given)
    )
    assert sentences(text := gap.join(expected)) == expected
    assert max(lengths) < 3000 and sum(lengths) < 2 * len(text)


def test_it_needs_no_torch():
    code = "import sys, saliency_ops.problems.segmenting; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
