"""`forget` erases what its dry run lists and nothing else, whatever goes wrong on the way."""

import gzip
import shutil
from itertools import count
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from saliency_ops import connect
from saliency_ops.tasks.audit import worker
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.backends import Folder
from saliency_ops.tasks.upkeep.erasure import finish_erasures
from saliency_ops.tasks.upkeep.forgetting import Search, record_intent
from support.rows import assert_same_rows
from support.tiny import reviews

STORE, TEXTS = Path("saliency-store"), reviews()
SECRETS = {1: "Zebediah found it awful.", 6: "Zebediah will not be back."}
ROWS = [{"id": f"d{row}", "text": SECRETS.get(row, TEXTS[row])} for row in range(8)]
OPTIONS = "corpus.jsonl", "--explainer=gradcam", "--shard-size=4", "--idf=corpus"


@pytest.fixture
def forget(saliency):
    def run(*ids, more=()):
        Path("ids.txt").write_text("\n".join(ids))
        return saliency("forget", "--ids=ids.txt", *more)

    return run


def files_with(word):
    """A damaged file is searched as it is."""

    def content(path):
        try:
            return str(pq.read_table(path).to_pylist())
        except (OSError, ValueError):
            return str(path.read_bytes())

    return [path for path in STORE.rglob("*") if path.is_file() and word in content(path).lower()]


@pytest.mark.slow
def test_one_thanks_goes_and_stays_gone_and_all_the_others_stay(audit, corpus, forget, ask):
    def arrive(day):
        Path(f"logs/2026-03-0{day}").mkdir(parents=True)
        rows = [{"user": f"u{day}-{row}", "text": TEXTS[row] if row % 4 else "Thanks!"} for row in range(8)]
        corpus(rows, f"logs/2026-03-0{day}/chat.jsonl")

    def audited(*days):
        for day in days:
            audit("logs/{date}/*", f"--date=2026-03-0{day}", "--explainer=gradcam")
        return [doc_id for (doc_id,) in ask("select doc_id from documents where text = 'Thanks!' order by 1")]

    arrive(1), arrive(2)
    others = audited(1, 2)[1:]
    assert len(others) == 3
    listed = forget("2026-03-01/chat.jsonl:1", more=["--dry-run"]).out.splitlines()
    assert listed[0] == "Would erase 1 row." and listed[3].split()[::2] == ["2026-03-01/chat.jsonl:1", "Thanks!"]
    assert forget("2026-03-01/chat.jsonl:1").out == "Erased 1 row from 1 run.\n" and audited() == others

    plain = Path("logs/2026-03-01/chat.jsonl")
    plain.with_suffix(".jsonl.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    arrive(3)
    later = ["2026-03-03/chat.jsonl:1", "2026-03-03/chat.jsonl:5"]
    assert audited(1, 3) == ["2026-03-01/chat.jsonl.gz:5", *others[1:], *later]


@pytest.mark.slow
def test_a_row_goes_under_its_earlier_ids_too_and_their_later_holders_stay(audit, corpus, forget):
    texts = [*TEXTS[:3], SECRETS[1], *TEXTS[3:5]]
    for rows in (texts, [TEXTS[9], *texts]):
        audit(corpus(rows), "--name=reviews", "--explainer=gradcam")
    assert forget("corpus.jsonl:5").out == "Erased 2 rows from 2 runs.\n" and files_with("zebediah") == []
    again = forget("corpus.jsonl:5")
    assert again.out == "Erased 0 rows from 0 runs.\n" and "stands for another row" in again.err
    counts = connect(STORE, superseded=True).execute("select doc_count from runs order by 1").fetchall()
    assert counts == [(5,), (6,)]


@pytest.mark.slow
def test_an_id_that_two_people_have_had_is_refused_until_its_run_is_named(audit, corpus, forget, ask):
    for rows in ([SECRETS[1], TEXTS[0]], TEXTS[1:3]):
        audit(corpus(rows), "--explainer=gradcam")
    refusal = forget("corpus.jsonl:1")
    assert refusal.status == 2 and "--run" in refusal.err and ask("select count(*) from documents") == [(4,)]
    ((run_id,),) = ask("select run_id from documents where text like 'Zebediah%'")
    assert forget("corpus.jsonl:1", more=["--run", run_id[:6]]).status == 0
    assert files_with("zebediah") == [] and ask("select count(*) from documents") == [(3,)]


@pytest.fixture
def audited(audit, corpus):
    """The store, and beside it one that never held the two secrets."""
    corpus([row for row in ROWS if "Zebediah" not in row["text"]])
    audit(*OPTIONS, "--id=id", "--store=clean")
    corpus(ROWS)
    audit(*OPTIONS, "--id=id")


@pytest.mark.slow
def test_a_damaged_file_cannot_keep_a_text(audited, forget, saliency):
    shutil.copytree(STORE, "whole")
    for pattern in ("runs/*/results/*/scores/000000.*", "runs/*/documents/000001.*", "corpus/*", "runs/*/plan.json"):
        shutil.rmtree(STORE)
        shutil.copytree("whole", STORE)
        (path,) = STORE.glob(pattern)
        path.write_bytes(path.read_bytes()[:-20])
        result = forget("d1", "d6")
        assert result.out == "Erased 2 rows from 1 run.\n" and files_with("zebediah") == [], pattern
        assert ("saliency verify" in result.err) == (path.suffix == ".parquet")
        assert (mended := saliency("verify", "--workers=0")).status == 0, mended.out
        assert files_with("zebediah") == [] and saliency("verify", "--dry-run").status == 0
        assert_same_rows(STORE, "clean")


@pytest.mark.slow
def test_a_row_without_an_id_is_marked_even_if_its_part_was_damaged(audit, corpus, forget, saliency):
    corpus(texts := [row["text"] for row in ROWS[:5]])
    audit(*OPTIONS)
    next(STORE.glob("corpus/*")).write_bytes(b"torn")
    assert forget("corpus.jsonl:2").status == saliency("verify", "--workers=0").status == 0
    audit(corpus(texts, "renamed.jsonl"), *OPTIONS[1:])
    assert files_with("zebediah") == []


@pytest.mark.slow
def test_once_the_intent_is_recorded_every_client_hides_the_rows_and_any_writer_finishes(audited, saliency, audit):
    record_intent(store := Store.at(STORE), Search(store).find({"d1", "d6"}, [], False).erasure)
    plain = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    plain.execute(f"set variable store = '{STORE}'; {(STORE / 'views.sql').read_text()}")
    for views in (plain, connect(STORE), connect(STORE).cursor()):
        for view in ("documents", "predictions", "token_scores", "word_scores"):
            assert len(views.execute(f"select distinct doc_id from {view}").fetchall()) == 6
        words = {word for (word,) in views.execute("select word from class_words").fetchall()}
        assert words and "zebediah" not in words
    assert "is not finished" in saliency("verify", "--dry-run").err
    shutil.copytree(STORE, "pending")
    for finish in (lambda: saliency("prune"), lambda: saliency("verify"), lambda: audit(*OPTIONS, "--id=id")):
        shutil.rmtree(STORE)
        shutil.copytree("pending", STORE)
        assert finish().status == 0 and files_with("zebediah") == [] and not list(STORE.glob("erasing/*"))
        assert_same_rows(STORE, "clean")


@pytest.mark.slow
def test_a_kill_at_any_write_shows_one_whole_state_and_leaves_the_rest_to_the_next_command(audited, monkeypatch, ask):
    record_intent(store := Store.at(STORE), Search(store).find({"d1", "d6"}, [], False).erasure)
    shutil.copytree(STORE, "pending")
    listed = {path: path.read_bytes() for path in STORE.rglob("*.parquet")}
    for last in count():
        shutil.rmtree(STORE)
        shutil.copytree("pending", STORE)
        steps = count()

        def dying(real, steps=steps, last=last):
            def step(folder, names, *arguments, **options):
                # A turn that was not given back would last as long as this process.
                if "turns/" not in str(names) and next(steps) == last:
                    raise KeyboardInterrupt
                return real(folder, names, *arguments, **options)

            return step

        try:
            with monkeypatch.context() as patch:
                patch.setattr(Folder, "write", dying(Folder.write))
                patch.setattr(Folder, "delete", dying(Folder.delete))
                finish_erasures(store)
            break
        except KeyboardInterrupt:
            assert ask("select count(*), count(distinct doc_id) from documents") == [(6, 6)]
            assert ask("select word from class_words where word = 'zebediah'") == []
            assert all(path.read_bytes() == data for path, data in listed.items() if path.exists())
        finish_erasures(store)
        assert files_with("zebediah") == []
        assert_same_rows(STORE, "clean")
    assert last > 10


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_running_audit_leaves_no_text_behind(audit, corpus, monkeypatch, saliency, ask, is_killed):
    """The rows are forgotten while a worker holds them, and it writes them afterwards."""
    calls, explain = count(), worker.explain

    def overtaken(*arguments):
        if (call := next(calls)) == 0:
            record_intent(store := Store.at(STORE), Search(store).find({"d1"}, [], False).erasure)
            finish_erasures(store)
        if call == 2 and is_killed:
            raise KeyboardInterrupt
        return explain(*arguments)

    monkeypatch.setattr(worker, "explain", overtaken)
    corpus(ROWS[:6])
    if is_killed:
        with pytest.raises((AssertionError, KeyboardInterrupt)):
            audit(*OPTIONS, "--id=id")
        assert files_with("zebediah") and saliency("prune").status == 0
    else:
        audit(*OPTIONS, "--id=id")
        assert ask("select count(*) from documents") == [(5,)] and saliency("verify", "--dry-run").status == 0
    assert files_with("zebediah") == [] and not list(STORE.glob("erasing/*"))


@pytest.mark.slow
def test_a_run_whose_only_row_is_forgotten_has_a_summary_and_a_report(audit, corpus, forget):
    audit(corpus(ROWS[:1]), "--id=id", "--explainer=gradcam")
    forget("d0")
    assert (
        "0 of 0 rows explained"
        in audit("corpus.jsonl", "--id=id", "--explainer=gradcam", report=True, summary=True).out
    )


@pytest.mark.slow
def test_a_line_goes_however_its_label_was_read(audit, forget):
    lines = [
        f"__label__{label} {row['text']}" for row, label in zip(ROWS[:6], ["negative", "positive"] * 3, strict=True)
    ]
    Path("a.txt").write_text("\n".join(lines))
    for more in (["--line-label=none"], []):
        audit("a.txt", "--explainer=gradcam", "--name=reviews", *more)
    audit("a.txt", "--explainer=gradcam", "--line-label=none", "--store=whole")
    assert forget("a.txt:2").out == "Erased 2 rows from 2 runs.\n" and files_with("zebediah") == []
    forget("a.txt:2", more=["--store=whole"])
    audit("a.txt", "--explainer=gradcam", "--store=whole")
    assert connect("whole").execute("from documents where text like '%Zebediah%'").fetchall() == []
