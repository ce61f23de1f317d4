"""Contact details never leave the store, and ordinary words always may."""

import json
import re
from io import StringIO

import duckdb
import pytest

from saliency_ops import connect
from saliency_ops.flows.cli import main
from saliency_ops.tasks.alerts.judging import judge_run
from saliency_ops.tasks.alerts.messages import Origin, payload
from saliency_ops.tasks.report import ReportInputs, render_report
from saliency_ops.tasks.report.summary import write_summary
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.sharing import masking
from saliency_ops.tasks.sharing.masking import masked, private_words
from saliency_ops.tasks.store import Store
from support import stores
from support.pages import Page
from support.stores import document, finished_run, write_run
from support.verdicts import check, finding, pretend, shortcut

DETAILS = """jane.doe@example.com | J_Doe+shop@mail.example.co.uk | o'neil@example.ie | jörg@müller.de
| jane＠example.com | jane [at] example [dot] com | jane . doe @ example . com | jane at example dot com
| @jane_doe | @jane@social.example | +1 (555) 010-2233 | (555) 010-2233 | 555.010.2233 | 555-0102 | 5550102233
| 1-800-555-0199 x12 | 800-550-1000 | +44 20 7946 0958 | +33 6 12 34 56 78 | 01.02.26.33.44 | 030/1234567
| +49 (0)30 123456 | 612 345 678 | 090-1234-5678 | +15550102233 | ０９０－１２３４－５６７８ | 555 - 010 - 2233
| 4111 1111 1111 1111 | 4111-1111-1111-1111 | 4111111111111111 | 3782 822463 10005 | 078-05-1120 | 31926819
| DE89 3704 0044 0532 0130 00 | gb82 west 1234 5698 7654 32 | NL91ABNA0417164300 | AB1234567 | cust_00123456
| 123e4567-e89b-12d3-a456-426614174000 | 192.168.0.17 | 8.8.8.8 | 2001:db8::8a2e:370:7334 | fe80::1
| https://example.com/u?mail=jane%40example.com | http://10.0.0.7/admin | www.example.com/accounts/31926819
| https://example.com/@jane | linkedin.com/in/jane-doe | jane.doe at example.com | jane.doe@gmail,com
| 202  555  7000"""
ORDINARY = """=1+1 awful awful | zebediah | 2026-03-01 | 2026-03-01 14:30:59 | 2026-03-01T14:30:00+01:00 | 01/02/2026
| 1.2.2026 | 20260301 | 01.03.2026-15.03.2026 | 1999-2003 | 2019 2020 2021 2022 | $1,299.99 | $12345678 | 1.250.000,50 €
| 1 250 000 | 12,345,678 | 100000000 | 3.14159265 | 1234.5678 | 8/10 | 4.5/5 9/10 10/10 | 1 2 3 4 5 6 7 8 9 10
| 9:00-17:30 | 1920x1080 | version 1.2.3.4 | f@ck | 3 @ $5 | meet @5pm | covid-19 | std::vector | org/model@v1.0
| https://example.com/news/2026/03/01/story | 2026-03-01/chat.jsonl:1 | 3fd11287bb35e17a | 0.750 (0.61 to 0.80)
| (1999) 120 minutes | 1914-18 | 10-15 20-25 | 500-1000 | bought at amazon.com"""


def cases(table):
    return [each.strip() for each in table.split("|")]


@pytest.mark.parametrize("detail", cases(DETAILS))
def test_a_contact_detail_is_masked_whole_and_nothing_beside_it(detail):
    assert masked(f"Try {detail}, today") == "Try •••, today"
    assert masked(f"请联系{detail}谢谢") == "请联系•••谢谢"
    assert duckdb.execute("select regexp_matches(?, ?)", [detail, masking._SUSPECT]).fetchone() == (True,)


@pytest.mark.parametrize("text", cases(ORDINARY))
def test_ordinary_text_stays_as_typed(text):
    assert masked(f"It was {text}, then") == f"It was {text}, then"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-03-01 555-010-2233 5 stars", "2026-03-01 ••• 5 stars"),
        ("555-010-2233 2026-03-01", "••• 2026-03-01"),
        ("account no. 482913 has 482913 points", "account no. ••• has 482913 points"),
        ("the label 'jane.doe@exam…", "the label '•••…"),
        ("sender = 'jane@example.com'", "sender = '•••'"),
    ],
)
def test_a_detail_is_told_from_its_neighbours(text, expected):
    assert masked(text) == expected


PIECES = {"jane", "doe", "example", "555", "010", "2233"}
SIGNED = "jane ##. ##doe ##@ ##example ##. ##com or + ##1 ( ##555 ##) 010 ##- ##2233 or support ##@ ##example ##. ##com"


def signed(predicted, number):
    """As in a real run, each piece of the address and of the phone number is a word, and the pieces score highest."""
    pieces = f"awful {SIGNED}"
    row = document(pieces, predicted, [1] + [5] * len(SIGNED.split()), "b", {"sender": "jane.doe@example.com"})
    return row | {"doc_id": f"jane.doe@example.com/{number}"}


def with_a_word_for_each_token(row):
    starts, ends, count = row["token_char_starts"][1:-1], row["token_char_ends"][1:-1], row["token_count"]
    return row | {
        "words": [row["text"][start:end] for start, end in zip(starts, ends, strict=True)],
        "word_char_starts": starts,
        "word_char_ends": ends,
        "word_token_starts": list(range(1, count - 1)),
        "word_token_ends": list(range(2, count)),
    }


def leaks(text):
    return PIECES & set(re.findall(r"\w+", text))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root, meta = tmp_path_factory.mktemp("store"), {"sender": "shop"}
    plain = [document("good support", "a", [2, 1], "a", meta)] * 20 + [
        document("bad film", "b", [2, 1], "b", meta)
    ] * 20
    rows = [*plain, *(signed("ab"[number % 2], number) for number in range(60))]
    cues = [{"cue": 1, "target": "a", "row_index": 99, "words": ["2233"], "weight": 60}]
    cues += [{"cue": 1, "target": "a", "row_index": n, "action": "insertion", "is_flipped": True} for n in range(20)]
    write_run(root, plain * 3, run_id="old")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stores, "_row", lambda *given, row=stores._row: with_a_word_for_each_token(row(*given)))
        write_run(root, [each | {"predicted": "b"} for each in rows], run_id="flipped")
        return write_run(root, rows, cues=cues, settings={"where": "sender != 'jane.doe@example.com'"})


def judge(store, run_id, baseline):
    settings = AuditSettings(model="tiny", alert=["drift", "new-shortcut"], baseline=baseline)
    return judge_run(finished_run(store, run_id, settings))


@pytest.mark.slow
def test_a_report_has_no_piece_of_a_detail_and_every_ordinary_word(store):
    judge(store, "run", "old")
    page = Page(render_report(ReportInputs.of(Store.at(store), "run")))
    page.soup.style.decompose()
    assert not leaks(str(page.soup))
    assert {row["word"] for row in page.charts("Word cloud")[0]} == {"support", "or", "good", "awful"}
    assert set(page.passages("support")) == {"good support"}
    assert set(page.passages("awful")) == {"awful ••• or ••• or •••"}
    assert page.rows("shortcuts")[0][0] == "•••" and "row_index 40" in page.texts("bdi")
    assert {word for (word,) in connect(store).sql("select word from class_words").fetchall()} >= PIECES


PHRASES = {
    "mail jane.doe@example.com now": "mail ••• now",
    "or +1 (555": "or •••",
    "010-": "•••",
    "or support@": "or •••",  # `support` is an ordinary word elsewhere
    "2233 + good": "••• + good",
    "/555-\\d+/": "/•••-\\d+/",
    "good support": "good support",
    "awful + good": "awful + good",
}


def test_a_phrase_is_private_if_it_holds_a_detail_or_a_piece_of_one(store):
    assert private_words(connect(store), PHRASES, ["run"]) == {a: b for a, b in PHRASES.items() if a != b}


def test_a_finding_a_check_and_a_cue_keep_all_but_the_pieces_of_details(store, monkeypatch):
    found = [finding(f"It reads “{cue}”.", cue=cue, advice=f"Drop “{cue}”.", examples=[40]) for cue in PHRASES]
    found.append(finding("It fails where “code = 555”.", kind="weak-slice", cue="code = 555", advice=None))
    cues = [shortcut(cue, "unsure", 0.3, form="phrase", reason=f"Like “{cue}”.") for cue in PHRASES]
    cues[0] |= {"stand_ins": ["jane", "good"], "stand_in_effect": 0.5}
    checks = [check("artefact", 3, "“doe”, and jane.doe@example.com")]
    pretend(monkeypatch, findings=found, checks=checks, shortcuts=cues)
    page = Page(render_report(ReportInputs.of(Store.at(store), "run")))
    assert page.soup.select(".problem")[-1].extract().h3.get_text() == "It fails where “code = 555”."
    assert page.texts(".problem h3") == [f"It reads “{PHRASES[cue]}”." for cue in PHRASES]
    assert page.texts(".problem .advice") == [f"Drop “{PHRASES[cue]}”." for cue in PHRASES]
    assert page.texts(".checks dd")[0] == "“•••”, and •••" and not leaks(str(page.soup.select("#findings, #shortcuts")))
    assert [row[0] for row in page.rows("shortcuts")] == list(PHRASES.values())
    assert "Stand-ins: •••, good," in page.texts(".evidence")[0]
    found.pop()
    write_summary(str(store), "run", out := StringIO())
    assert "It reads “or •••”." in out.getvalue() and not leaks(out.getvalue().partition("Next:")[0])


@pytest.mark.slow
def test_a_report_masks_an_alerts_word_that_only_the_baseline_has(store):
    assert leaks(str(judge(store, "old", "run")))
    alerts = str(Page(render_report(ReportInputs.of(Store.at(store), "old"))).rows("alerts"))
    assert "“•••” fell" in alerts and not leaks(alerts)


def test_a_summary_has_no_piece_of_a_detail(store):
    write_summary(str(store), "run", out := StringIO())
    assert "  a  or, support, good, awful\n" in out.getvalue() and not leaks(out.getvalue().partition("Next:")[0])


def test_a_notification_has_no_piece_of_a_detail_and_the_view_has_them(store):
    sent = json.dumps(payload(Origin("run", "for jane@example.com", "tiny", None, "s"), judge(store, "run", "old")))
    assert not leaks(sent) and "support" in sent
    assert ("2233",) in connect(store).sql("select word from alerts").fetchall()


@pytest.mark.parametrize(("baseline", "expected"), [("old", "awful"), ("flipped", "good support")])
def test_a_comparisons_text_has_no_piece_of_a_detail(store, capsys, monkeypatch, baseline, expected):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["compare", baseline, "run", f"--store={store}", "--top=40"]) == 3
    text = re.sub(r"\d+\.\d+", "", "".join(capsys.readouterr()))
    assert expected in text and "•••" in text and not leaks(text)


@pytest.mark.parametrize(("min_doc_count", "expected"), [(1, ["steak", "good", "film"]), (4, ["good"]), (50, [])])
@pytest.mark.slow
def test_the_summary_lists_the_words_that_the_report_does(tmp_path, min_doc_count, expected):
    rows = [*[document("good film", "a", [2, 1])] * 3, document("good steak", "a", [2, 90])]
    write_run(tmp_path, rows, settings={"min_doc_count": min_doc_count})
    write_summary(str(tmp_path), "run", out := StringIO())
    assert f"  a  {', '.join(expected) or '(no word in at least 50 documents scores above 0)'}\n" in out.getvalue()
    bars = Page(render_report(ReportInputs.of(Store.at(tmp_path), "run"))).charts("Top words")
    assert [row["word"] for rows in bars for row in rows] == expected


def test_a_detail_is_masked_in_a_pattern_too():
    assert masked(r"/bob\.smith@corp\.com/") == "/•••/" and masked(r"/a\.b\d+/") == r"/a\.b\d+/"
