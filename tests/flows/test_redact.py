"""`--redact`: the model reads the real texts, and no file of the store holds their private details."""

import json
import random
from pathlib import Path

import pytest
import torch
from PIL import Image
from pytest import approx
from transformers import AutoModelForSequenceClassification

from saliency_ops.engine import layers
from saliency_ops.tasks.audit import work
from saliency_ops.tasks.audit.worker import Worker
from support import architectures, keywords, tiny
from support.leaks import leaks
from support.traps import WAITS

STORE, TOKENIZER = Path("saliency-store"), tiny.wordpiece_tokenizer()
# The tokenizer has "unbel" and "##ievably", and no other text of these tests has that word.
DETAILS = {
    "zqvork.unbelievably@xjmail.com": "<email>",
    "+44 20 7946 0958": "<phone>",
    "4012 8888 8888 1881": "<card>",
    "DE89 3704 0044 0532 0130 00": "<iban>",
    "203.117.113.58": "<ip>",
    "https://xjmail.com/u/zqvork": "<url>",
    "TCK-90817263": "<ticket>",
}
EMAIL, PHONE = list(DETAILS)[:2]
PIECES = ["zqvork", "xjmail", "unbel", "ievably", "79460958", "88881881", "37040044", "117113", "90817263"]
EVERYTHING = "--redact=all", r"--redact-pattern=ticket=TCK-\d+"
QUICK = "--explainer=gradcam", "--idf=corpus"
PREDICTIONS = "select predicted, is_correct, round(probability, 4) from documents order by row_index"


def planted(index, text=None):
    detail = list(DETAILS)[index % len(DETAILS)]
    return f"He wrote on Monday ({detail}), and {text or keywords.texts(1, index)[0]}. Ask {detail}"


def redacted(text):
    for detail, placeholder in DETAILS.items():
        text = text.replace(detail, placeholder)
    return text


@pytest.mark.slow
def test_no_file_holds_a_detail_and_the_predictions_are_those_of_the_real_texts(audit, corpus, ask):
    rows = [
        {"text": planted(index), "label": tiny.CLASSES[index % 2], "sender": f"zqvork{index}@xjmail.com"}
        | {"note": f"call {PHONE}", "why": [[3, 25]]}
        for index in range(21)
    ]
    rows += [{"text": "a good film", "sender": "plain"}, {"text": "", "sender": EMAIL}]
    options = corpus(rows), "--id=sender", "--keep=note", "--rationale=why", "--max-length=56", *QUICK, "--judge=none"
    options += ("--where", f"sender != 'zqvork20@xjmail.com' or note = '{PHONE}'")
    more = "--games=4", "--metric=auprc", "--trials=200", "--suspect=<card>"
    audit(*options, *more, *EVERYTHING, report=True)
    audit(*options, "--store=plain")

    assert leaks(STORE, TOKENIZER, PIECES) == {}
    assert set(leaks("plain", TOKENIZER, PIECES)) == set(PIECES)
    tables = "games", "metric_results", "swaps", "rereadings", "evidence"
    assert all(ask(f"select count(*) > 0 from _stored('{table}')") == [(True,)] for table in tables)
    assert ask(PREDICTIONS) == ask(PREDICTIONS, "plain")
    assert ask("select run_id from runs") != ask("select run_id from runs", "plain")
    texts = [redacted(row["text"]) for row in rows[:20]]
    assert ask("select text, meta['note'] from documents order by row_index limit 20") == [
        (text, "call <phone>") for text in texts
    ]
    assert ask("select rationale from _stored_whole('corpus') where part_row = 0") == [
        ([[3, len("He wrote on Monday (<email>")]],)
    ]
    assert "&lt;email&gt;" in next(STORE.rglob("report.html")).read_text()

    # Each placeholder has the scores of its span in the other run, also where the cut goes through that span.
    plain = ask("select row_index, char_start, char_end, score from token_scores where not is_special", "plain")
    expected = []
    for index, row in enumerate(rows[:20]):
        detail = list(DETAILS)[index % len(DETAILS)]
        for start in row["text"].index(detail), row["text"].rindex(detail):
            if own := [score for at, a, b, score in plain if at == index and b > start and a < start + len(detail)]:
                expected.append((index, DETAILS[detail], DETAILS[detail], approx(sum(own), abs=1e-5)))
    assert ask("select count(*) > 0 from documents where is_truncated") == [(True,)]
    for view, term in ("token_scores", "token"), ("word_scores", "word"):
        query = f"""select row_index, {term}, text[char_start + 1 : char_end], score
            from {view} join documents using (row_index) where {term} like '<%>' order by row_index, char_start"""
        assert ask(query) == expected


@pytest.mark.slow
def test_windows_pairs_layers_and_a_typed_placeholder(audit, corpus, ask):
    rows = [{"text": f"Is <email> {PHONE}?", "other": " ".join(map(planted, range(3)))}]
    options = corpus(rows), "--text-pair=other", "--long=windows", "--max-length=64", "--games=1", "--idf=corpus"
    options += ("--explainer=attcat:terms=layers",)
    audit(*options, "--redact=email,phone", "--redact=card")
    audit(*options, "--store=plain")
    assert leaks(STORE, TOKENIZER, PIECES) == {}
    assert ask(PREDICTIONS) == ask(PREDICTIONS, "plain") and ask("select window_count > 2 from documents") == [(True,)]
    words = "select word from word_scores where segment = 0 order by char_start"
    assert ask(words) == [("is",), ("<email>",), ("<phone>",), ("?",)]
    sums = "select [list_sum(each) for each in layers], len(layers[1]) = len(scores) from _stored('scores')"
    assert ask(sums) == [(approx(ask(sums, "plain")[0][0], abs=1e-4), True)]


@pytest.mark.slow
def test_answers_are_stored_redacted_and_judged_as_they_really_are(audit, corpus, ask, tmp_path):
    reader = architectures.build(tmp_path / "reader", "BERT, question answering")[0]
    contexts = [f"zqvork{index}@xjmail.com,unbelievably{index}@xjmail.com" for index in range(6)]
    rows = [{"question": "Who?", "context": each, "answer": each[2:12]} for each in contexts]
    rows += [{"question": "Who?", "context": f"{EMAIL} was good, " * 3, "answer": "good"}]
    options = "--model", reader, "--text=question", "--text-pair=context", "--label=answer", "--max-length=60", *QUICK
    audit(corpus(rows), *options, "--store=plain")
    (right, answer), (wrong, _), *_ = ask(
        "select row_index, predicted from documents where predicted != '' and row_index < 6 order by row_index", "plain"
    )
    rows[right]["answer"] = answer
    audit(corpus(rows), *options, "--store=right")
    more = "--games=all", "--metric=precision_at_k", "--trials=100"
    audit(corpus(rows), *options, *more, "--redact=email")
    assert leaks(STORE, TOKENIZER, [*PIECES, "vork", "xjm"]) == {}
    judged = "select is_correct, round(probability, 4) from documents order by row_index"
    assert ask(judged) == ask(judged, "right") and [ask(judged)[row][0] for row in (right, wrong)] == [True, False]
    answers = """select predicted, coalesce(text_pair[answer_start + 1 : answer_end], ''), len(logits) / token_count
        from documents"""
    assert all(typed == stored and ratio == 2 for typed, stored, ratio in ask(answers))
    assert {each for (each,) in ask("select label from documents where not is_correct")} == {"<email>", "good"}
    totals = "select sum(score) from token_scores group by row_index order by row_index"
    assert [each for (each,) in ask(totals)] == approx([each for (each,) in ask(totals, "right")], abs=1e-4)


@pytest.mark.slow
def test_later_work_reads_the_source_again_or_says_that_it_cannot(audit, corpus, ask, saliency):
    options = corpus(list(map(planted, range(3)))), "--idf=corpus"
    audit(*options, "--explainer=gradcam", "--redact=all")
    audit(*options, "--explainer=attcat", "--redact=all")
    audit(*options, "--explainer=attcat", "--store=plain")
    totals = (
        "select round(sum(score), 4) from token_scores where method = 'attcat' group by row_index order by row_index"
    )
    assert ask(totals) == ask(totals, "plain") and ask("select count(*) from runs") == [(1,)]

    def repair():
        for pattern in "corpus/**/*.parquet", "runs/*/results/attcat-*/scores/**/*.parquet":
            next(STORE.glob(pattern)).unlink()
        return saliency("verify", "--workers=0")

    assert repair().status == 0 and ask(totals) == ask(totals, "plain")
    corpus([planted(0).replace("zqvork", "zqvorq"), planted(1), planted(2)])
    result = repair()
    assert result.status == 1 and "real texts must be read from its corpus again" in result.out + result.err
    assert leaks(STORE, TOKENIZER, PIECES) == {}


def test_a_worker_without_the_originals_fails_and_explains_no_placeholder(saliency, corpus, tiny_model, monkeypatch):
    monkeypatch.setattr(work, "for_job", lambda run, _: run)
    result = saliency("audit", corpus([planted(0)]), "--model", tiny_model, "--workers=0", *QUICK, "--redact=email")
    assert result.status == 1 and "not given the real text" in result.err


def test_an_error_that_quotes_a_text_is_redacted(saliency, corpus, tiny_model, monkeypatch):
    def explain(_, examples, *__):
        raise ValueError(f"no luck with {[each.texts for each in examples]}")

    monkeypatch.setattr(Worker, "explain", explain)
    with pytest.raises(ValueError, match=r"no luck with .* Ask <email>"):
        saliency("audit", corpus([planted(0)]), "--model", tiny_model, "--workers=0", *QUICK, "--redact=email")
    assert "no luck" in next(STORE.glob("attempts/*")).read_text() and leaks(STORE, TOKENIZER, PIECES) == {}


def test_late_data_reuses_no_row_whose_details_may_differ(audit, corpus, ask):
    options = "{date}.jsonl", "--date=2026-03-01", *QUICK
    corpus(["a good film", "mail river@example.com"], "2026-03-01.jsonl")
    audit(*options, "--redact=email")
    before = ask(PREDICTIONS)
    corpus(["a good film", "mail awful@example.com"], "2026-03-01.jsonl")
    assert "1 of 2 rows are as in an earlier run" in audit(*options, "--redact=email").err
    audit(*options, "--store=plain")
    assert before != ask(PREDICTIONS) == ask(PREDICTIONS, "plain")


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(("first", "later"), [(["--redact=email"], []), ([], ["--redact=email"])])
@pytest.mark.slow
def test_a_row_stays_forgotten_whatever_is_redacted(audit, corpus, ask, saliency, has_ids, first, later):
    rows = [{"text": f"{word} from {word}@example.com", "who": f"{word}@example.com"} for word in ("good", "bad", "ok")]
    options = corpus(rows), *QUICK, *["--id=who"] * has_ids
    audit(*options, *first)
    Path("ids.txt").write_text("bad@example.com" if has_ids else "corpus.jsonl:2")
    assert "Erased 1 row" in saliency("forget", "--ids=ids.txt").out
    result = audit(*options, *later)
    assert ask("select text[:2], count(*) from documents group by all order by all") == [("go", 2), ("ok", 2)]
    assert ("also holds 1 run with less redaction" in result.err) == bool(later)
    Path("ids.txt").write_text("ok@example.com" if has_ids else "corpus.jsonl:3")
    assert "Erased 2 rows from 2 runs" in saliency("forget", "--ids=ids.txt").out


def test_a_pattern_that_spells_out_its_values_is_not_stored(audit, corpus, ask):
    audit(corpus(["Ask Zqvork Xjmail."]), *QUICK, r"--redact-pattern=name=\b(Zqvork|Ann) ?(Xjmail)?")
    assert ask("select text from documents") == [("Ask <name>.",)] and leaks(STORE, TOKENIZER, PIECES) == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--redact=name"], "should be some of email, phone"),
        (["--redact-pattern=A-1"], "should be NAME=REGEX"),
        (["--redact-pattern=order=("], "cannot be used"),
        (["--redact=email", f"--suspect=ask {EMAIL}"], "Name its placeholder, as in 'ask <email>'"),
        (["--redact=email", f"--label-map={EMAIL}=positive"], "Name its placeholder, as in '<email>'"),
        (["--redact=all", "--image=photo"], "cannot hide any in images"),
    ],
)
def test_what_cannot_be_redacted_is_refused_before_any_write(saliency, corpus, tiny_model, options, message):
    Image.new("RGB", (8, 8)).save("a.png")
    result = saliency("audit", corpus([{"text": "fine", "photo": "a.png"}]), "--model", tiny_model, *options)
    assert result.status == 2 and message in result.err and not STORE.exists()


def with_address(generator, row):
    """No address comes twice, and every piece of one is also in other texts, but for the sign."""
    words = row["text"].split()
    name = ".".join(generator.sample(["film", "plot", "hour", "town", "people", "back"], 2))
    words.insert(generator.randint(0, len(words)), f"{name}@{generator.choice(['movie', 'first', 'many'])}.com")
    return {"text": " ".join(words), "label": "negative"}


def mixed_rows(count, seed):
    generator, rows = random.Random(seed), keywords.rows(count, seed)
    return [with_address(generator, row) if index % 5 == 0 else row for index, row in enumerate(rows)]


@pytest.fixture(scope="module")
def leaning_model(keyword_model, tmp_path_factory):
    module = AutoModelForSequenceClassification.from_pretrained(keyword_model).train()
    optimiser = torch.optim.AdamW(module.parameters(), 1e-3)
    for seed in range(60):
        rows = mixed_rows(24, seed)
        labels = torch.tensor([keywords.CLASSES.index(row["label"]) for row in rows])
        module(
            **TOKENIZER([row["text"] for row in rows], padding=True, return_tensors="pt"), labels=labels
        ).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return tiny.save(module.eval(), TOKENIZER, tmp_path_factory.mktemp("leaning"))


@pytest.mark.slow
def test_leaning_on_addresses_is_a_finding(audit, corpus, ask, saliency, leaning_model, monkeypatch):
    monkeypatch.setattr(layers, "prefers_onednn", lambda *_: False)  # it would build a kernel for each new shape
    options = corpus(mixed_rows(120, 100)), "--model", leaning_model, "--explainer=gates", "--idf=corpus"
    options += "--redact=email,phone", "--trials=1500", "--judge=none", "--suspect=<phone>"
    assert "reads “<email>” as negative" in audit(*options, summary=True).out
    artefacts = "select cue, target, doc_count from findings where kind = 'artefact' and cue != '<phone>'"
    assert ask(artefacts) == [("<email>", "negative", 24)]
    ((form, flip_rate, removal_rate),) = ask(
        "select form, flip_rate, removal_rate from _cue_verdicts where word = '<email>' and target = 'negative'"
    )
    assert form == "placeholder" and flip_rate > 0.8 and removal_rate > 0.4
    assert ask("select min(insertion_count) > 0 from shortcuts where word = '<phone>'") == [(True,)]
    assert leaks(STORE, TOKENIZER, ["@movie", "@first", "@many", "555" + "0143"]) == {}

    for name, rows, endings in [
        ("with.jsonl", mixed_rows(60, 7), ("@movie.com", "@first.com", "@many.com")),
        ("without.jsonl", keywords.rows(60), ("@example.",)),
    ]:
        assert saliency("export", "counterexamples", corpus(rows, name), f"--out=new-{name}").status == 0
        added = [json.loads(line) for line in Path(f"new-{name}").read_text().splitlines()]
        assert {row["label"] for row in added if any(each in row["text"] for each in endings)} >= {"positive"}
        assert not any("<email>" in row["text"] for row in added)

    assert "not a word of any" not in audit(*options, "--accept=<email>").err
    assert ask(artefacts) == []


@pytest.mark.slow
def test_a_student_lists_no_token_of_a_detail(audit, corpus, ask, keyword_model, monkeypatch):
    monkeypatch.setattr(layers, "prefers_onednn", lambda *_: False)
    texts = [f"{text} unbelievably@x.com" if index % 3 else text for index, text in enumerate(keywords.texts(120))]
    audit(corpus(texts), "--model", keyword_model, "--explainer=learned", "--idf=corpus", "--redact=email")
    assert list(STORE.rglob("*.safetensors")) and leaks(STORE, TOKENIZER, PIECES) == {}


@pytest.mark.slow
def test_a_killed_audit_on_ray_leaves_no_detail_and_is_resumed(spawn, trap, audit, corpus, ask, tiny_model, tmp_path):
    name = corpus([*map(planted, range(7)), WAITS, *map(planted, range(7, 12))])
    options = "--explainer=trapped", "--idf=corpus", "--precision=fp32", "--shard-size=4", "--no-report", *EVERYTHING
    options += "--model", tiny_model, "--workers=1", "--games=2", "--trials=50", "--judge=none"
    run = spawn("audit", name, *options)
    assert run.until(trap.caught) is None, run.err.read_text()
    run.kill()
    assert list(STORE.glob("runs/*/documents/*.parquet")) and leaks(STORE, TOKENIZER, PIECES) == {}
    trap.open()
    again = spawn("audit", name, *options)
    assert again.until() == 0 and "Resuming" in again.err.read_text(), again.err.read_text()
    assert leaks(STORE, TOKENIZER, PIECES) == leaks(tmp_path / "home", TOKENIZER, PIECES) == {}
    audit(name, *QUICK, "--store=plain")
    assert ask(PREDICTIONS) == ask(PREDICTIONS, "plain")
