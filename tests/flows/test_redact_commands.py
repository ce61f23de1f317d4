"""`--redact` beyond the stored texts: the key, what commands print, the recorded options, and comparisons."""

import json
from pathlib import Path

import pytest

from saliency_ops.tasks.settings import AuditSettings
from support import keywords, tiny
from support.leaks import leaks

STORE, KEY = Path("saliency-store"), "SALIENCY_REDACT_KEY"
QUICK = "--explainer=gradcam", "--idf=corpus"
LONG = "was sent on by the desk to zqvork@xjmail.com"  # a notice cuts it inside the address


def people(count):
    return [{"text": f"a good film {index}", "who": f"zqvork{index}@xjmail.com"} for index in range(count)]


@pytest.mark.parametrize(
    ("first", "later", "message"), [("one", "", "is not set"), ("one", "two", "another value"), ("", "two", "Unset it")]
)
def test_another_key_is_refused(audit, corpus, ask, saliency, tiny_model, monkeypatch, first, later, message):
    monkeypatch.setenv(KEY, first)
    audit(name := corpus(people(3)), "--id=who", "--redact=all", *QUICK)
    Path("ids.txt").write_text("zqvork1@xjmail.com")
    labels = corpus([{"id": "zqvork1@xjmail.com", "label": tiny.CLASSES[0]}], "labels.jsonl")
    forget = "forget", "--ids=ids.txt"
    again = "audit", name, "--id=who", "--model", tiny_model, "--workers=0"
    monkeypatch.setenv(KEY, later)
    for command in forget, (*forget, "--ahead"), ("label", labels, "--id=id"), again:
        result = saliency(*command)
        assert result.status == 2 and KEY in result.err and message in result.err
    monkeypatch.setenv(KEY, first)
    assert "Erased 1 row" in saliency(*forget).out
    assert ask("select count(text) from documents") == [(2,)]


@pytest.mark.slow
def test_no_message_quotes_a_detail(audit, corpus, saliency, tiny_model):
    rows = [row | {"label": tiny.CLASSES[0], "prediction": f"and it {LONG}", "stars": 3} for row in people(12)]
    rows[0]["label"], rows[1]["label"], rows[2]["stars"] = LONG, "2079460958", f"and it {LONG}"
    options = corpus(rows), "--id=who", "--redact=all", *QUICK
    said = audit(*options, "--where", "stars > 1 and who not like '%vork4@xjm%'", report=True).err
    assert "served answers are not used" in said and "neither the model's classes" in said
    failing = "audit", *options, "--model", tiny_model, "--workers=0"
    for more in "--served=prediction", "--where=who like 'zqvork@xjm%'", "--where=who like 'zqvork@xjm%' and and":
        result = saliency(*failing, more)
        assert result.status == 2
        said += result.err

    labels = [{"id": row["who"], "label": tiny.CLASSES[1]} for row in people(13)]
    labels += [{"id": "zqvork5@xjmail.com", "label": "on its way to us from zqvork@xjmail.com"}]
    late = saliency("label", corpus(labels, "labels.jsonl"), "--id=id", "--no-report").err
    assert all(each in late for each in ("The files repeat 1 id", "No run holds", "neither the model's classes"))
    Path("ids.txt").write_text("\nzqvork77@xjmail.com\n")
    assert "the one on line 2" in (unknown := saliency("forget", "--ids=ids.txt").err)
    assert not any(piece in said + late + unknown for piece in ("zqv", "vork", "xjm", "79460958"))
    assert leaks(STORE, tiny.wordpiece_tokenizer(), ["zqvork", "vork4", "xjm"]) == {}


@pytest.mark.parametrize(
    ("where", "stored"),
    [
        ("lang = 'en' and (\"it's\" not in ('a', 'b') or stars > 3)", None),
        ("day between '2026-03-01' and '2026-03-31' and day > today() - interval '7 days'", None),
        ("who not like '%zelda4@quorn%'", "who not like '<hidden>'"),
        ("split_part(who, '@', 1) = 'zelda4'", "split_part(who, '<hidden>', 1) = '<hidden>'"),
        ("who != 'zelda4' || $$quorn$$ -- o'neil", "who != '<hidden>' || '<hidden>' "),
        (r"contains(who, e'o\'neil') or who = 'zelda4@quorn'", "contains(who, '<hidden>') or who = '<hidden>'"),
        ("tel = '202 555 0143'", "tel = '<phone>'"),
    ],
)
def test_a_filter_is_recorded_without_what_may_be_a_piece_of_a_detail(where, stored):
    settings = {"corpus": ["a.jsonl"], "model": "m", "where": where}
    assert AuditSettings(**settings, redact=["all"]).recordable().where == (stored or where)
    assert AuditSettings(**settings).recordable().where == where


def test_changed_ids_and_kept_values_are_counted(audit, corpus):
    rows = [{"text": "a good film", "ticket": 48151623 + index, "account": "none", "lang": "en"} for index in range(4)]
    rows[0]["ticket"], rows[1]["account"], rows[2]["account"] = 7, "31926819", "31926820"
    options = corpus(rows), "--id=ticket", "--keep=account", "--keep=lang", "--redact=all", *QUICK
    for said in audit(*options).err, audit(*options).err:
        assert "pseudonyms of 3 ids" in said and "2 values of the kept column 'account'" in said
        assert "'lang'" not in said


@pytest.mark.slow
def test_turning_redaction_on_is_no_drift(audit, corpus, ask, saliency):
    texts = [f"{text} call 202-555-01{index:02}" for index, text in enumerate(keywords.texts(40))]
    for day, more in (1, []), (2, ["--redact=all"]), (3, ["--redact=all"]):
        corpus(texts, f"2026-03-0{day}.jsonl")
        audit("{date}.jsonl", f"--date=2026-03-0{day}", *QUICK, *more)
    audit("2026-03-01.jsonl", *QUICK, "--redact=phone")
    first, second, _, apart = (each for (each,) in ask("select run_id from runs order by created_at"))

    def compared(*runs):
        result = saliency("compare", *runs, "--format=json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    for found in compared(first, second), (same_rows := compared(first, apart)):
        assert not found["classes"] and any("differ in --redact" in note for note in found["notes"])
    assert same_rows["shared_count"] == 40 and same_rows["is_same_corpus"]
    later = compared("2026-03-01..2026-03-02", "2026-03-03")
    assert later["classes"] and later["baseline"]["run_ids"] == [second]
