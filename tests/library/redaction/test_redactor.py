"""What is recognised, and how characters and tokens map between a text and its redacted form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saliency_ops.problems.texts import Texts
from saliency_ops.redaction.cover import Cover
from saliency_ops.redaction.redactor import KINDS, Redacted, Redactor
from saliency_ops.redaction.shapes import detail_spans
from support import tiny

ALL = Redactor(tuple(KINDS))
DETAILS = {
    "email": """jane.doe@example.com | J_Doe+shop@mail.example.co.uk | JANE@EXAMPLE.COM | o'neil@example.ie
        | jörg@müller.de | jane＠example.com | jane [at] example [dot] com | jane . doe @ example . com
        | jane at example dot com | @jane@social.example | mailto:jane@example.com | jane%doe@example.com
        | jane.doe @gmail.com | jane.doe@gmail,com | jane.doe@gmail .com | jane.doe@gmailcom | jane.doe@ gmail.com
        | jane.doe at gmail.com | jane dot doe@gmail.com | jane @gmail.com | jane@gmail | jane84 at yahoo.co.uk
        | jane dot doe at example dot com | jane_doe at mail.example.org | jane@example. com | j.doe @example.de""",
    "phone": """+1 (555) 010-2233 | (555) 010-2233 | 555.010.2233 | 555-0102 | 5550102233 | 1-800-555-0199 x12
        | +44 20 7946 0958 | 020 7946 0958 | +33 6 12 34 56 78 | 01.02.26.33.44 | 030/1234567 | +49 (0)30 123456
        | 612 345 678 | ０９０－１２３４－５６７８ | 32 12 34 56 | 975-35-13 | 98765 43210 | 138 0013 8001
        | 2025557000 | 202 555 7000 | 202  555  0143 | 202 555\n0143 | (202)\r\n555-0143 | 202-555-\n0143
        | +33  6  12  34  56  78""",
    "card": """4111 1111 1111 1111 | 4111-1111-1111-1111 | 4111111111111111 | 3782 822463 10005 | 378282246310005
        | 4111 1111 1111 1112 | 4111\xa01111\xa01111\xa01111 | 6011.0009.9013.9424 | 4222222222222""",
    "iban": """DE89 3704 0044 0532 0130 00 | gb82 west 1234 5698 7654 32 | NL91ABNA0417164300 | nl91abna0417164300
        | DE00370400440532013000 | MT84 MALT 0110 0001 2345 MTLC AST0 01S | FR14-2004-1010-0505-0001-3M02-606""",
    "ip": "192.168.0.17 | 8.8.8.8 | 2001:db8::8a2e:370:7334 | fe80::1 | 2001:DB8::1 | ::ffff:192.0.2.128",
    "url": """https://example.com/u?mail=jane%40example.com | http://10.0.0.7/admin | WWW.EXAMPLE.COM/accounts
        | linkedin.com/in/jane-doe | example.co.uk | bit.ly/3xYz | ftp://files.example.org/a.txt""",
}
CASES = [(kind, each.strip()) for kind, table in DETAILS.items() for each in table.split("|")]
ORDINARY = """2026-03-01 14:30:59 | 01/02/2026 | 1999-2003 | 2019 2020 2021 2022 | $1,299.99 | 1 250 000 | 12,345,678
| 3.14159265 | 4.5/5 9/10 | 1 2 3 4 5 6 7 8 9 10 | 9:00-17:30 | version 1.2.3.4 | f@ck | meet @5pm | std::vector
| great.It was | setup.py | 1914-18 | 10-15 20-25 | <br /> | e.g. this | 125 250 000 | 2019\n2020\n2021 | 1  250  000
| to reach 5550143 | me@home, net of tax | thanks @gmail | a dot on it"""


@pytest.mark.parametrize(("kind", "detail"), CASES)
def test_a_detail_is_replaced_whole_wherever_it_stands(kind, detail):
    for around in "Try {}, today", "请联系{}谢谢", "({})", "<{}>", 'see: "{}".', "{}":
        text, expected = around.format(detail), around.format(f"<{kind}>")
        assert Redactor((kind,))(text) == ALL(text) == expected
        assert not any(detail_spans(expected))


@pytest.mark.parametrize("text", [each.strip() for each in ORDINARY.split("|")])
def test_ordinary_text_stays_as_typed(text):
    assert ALL(f"It was {text}, then") == f"It was {text}, then"


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("email", "a@example.com or 555-010-2233", "<email> or 555-010-2233"),
        ("email", "https://example.com/u?to=jane%40example.com&x=1", "https://example.com/u?to=<email>&x=1"),
        ("email", "it at amazon.com, a ps4 at ebay.com", "it at amazon.com, a ps4 at ebay.com"),
        ("email", "bought it @amazon.com for 5.99 at gmail.com", "bought it @amazon.com for 5.99 at gmail.com"),
        ("email", "write to jane dot doe@gmail.com now", "write to <email> now"),
        ("phone", "reach me at 5550143, my number is 5550143", "reach me at <phone>, my number is <phone>"),
        ("phone", "1. 555-0102\n2. 555-0103", "1. <phone>\n2. <phone>"),
        ("ip", "http://10.0.0.7:8080/admin", "http://<ip>/admin"),
        ("card", "no. 12 4111 1111 1111 1111 12/26", "no. <card>"),
        ("phone", "555 010 2233 4111 1111 1111 1111", "<phone>"),
        ("phone", "Tel5550102233 or 4111 1111 1111 1111", "Tel<phone> or 4111 1111 1111 1111"),
    ],
)
def test_only_the_chosen_kind_is_replaced_even_inside_another(kind, text, expected):
    assert Redactor((kind,))(text) == expected


def test_a_pattern_has_its_own_placeholder_and_overlaps_leave_nothing():
    redactor = Redactor(("email",), (r"order=A-\d+", r"who=Dr \w+"))
    assert redactor("A-17 for Dr jane@example.com.") == "<order> for <who>."


PIECES = ["a@example.com", "<email>", "555-010-2233", " ", "(", ").", "good", "é", "谢", "<", ">", "\n", "😀"]


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_the_real_text_follows_from_the_stored_one_and_its_originals(text):
    redacted = ALL.redact(text)
    assert Redacted(ALL, redacted.stored, redacted.originals).real == text
    assert [text[start:end] for start, end in redacted.real_spans] == redacted.originals


def test_a_cue_with_a_placeholder_is_found_where_the_real_text_has_it():
    text = "email me (jane@example.com), or mail bo@example.org"
    found = {cue: [text[a:b] for a, b in ALL.redact(text).find(cue)] for cue in ("<email>", "mail <email>", "email")}
    assert found == {
        "<email>": ["jane@example.com", "bo@example.org"],
        "mail <email>": ["mail bo@example.org"],
        "email": ["email"],
    }


@pytest.mark.parametrize("make", [tiny.wordpiece_tokenizer, tiny.bpe_tokenizer, tiny.sentencepiece_tokenizer])
def test_each_placeholder_is_one_token_and_one_word_with_any_tokenizer(make):
    inputs, pair = Texts(make(), 200), ["good (jö@example.com), bad", "(555) 010-2233  <email><email> fine"]
    (example,) = inputs.encode([pair])
    cover = Cover.of(example, list(map(ALL.redact, pair)))
    words = [cover.stored.texts[each.segment][each.char_start : each.char_end] for each in inputs.words(cover.stored)]
    assert words == ["good", "(", "<email>", "),", "bad", "<phone>", "<email>", "<email>", "fine"]
    assert (cover.stored.inputs["input_ids"] >= len(inputs.tokenizer)).sum() == 4
    scores = np.arange(len(example), dtype=np.float32)
    assert cover.summed(scores).sum() == scores.sum()
    assert cover.summed(cover.spread(cover.summed(scores))) == pytest.approx(cover.summed(scores))
    assert cover.restored(["fine (<email>)", "<phone>"]) == ["fine (jö@example.com)", "(555) 010-2233"]
