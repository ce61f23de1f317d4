"""runs, verify, prune and forget."""

import json
import os
import shutil
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from support.rows import assert_same_rows, modified
from support.tiny import reviews

STORE = Path("saliency-store")
ROWS = [{"id": f"d{index}", "text": text} for index, text in enumerate(reviews()[:8])]
OPTIONS = "corpus.jsonl", "--name=reviews", "--explainer=gradcam", "--shard-size=3", "--games=8", "--idf=corpus"
OPTIONS += ("--id=id",)
SUMS = "select target, word, doc_count, round(weight, 4) from class_words order by all"
METRICS = "select explainer, metric, round(value, 9) from metrics order by all"


@pytest.fixture
def audited(audit, corpus):
    def run(rows=ROWS, *more):
        corpus(rows)
        return audit(*OPTIONS, *more)

    return run


@pytest.fixture
def stored(audit_or_copy, corpus):
    """Like `audited`, for a store's first audit."""
    return lambda rows=ROWS, **where: audit_or_copy(corpus(rows), *OPTIONS[1:], **where)


def one(pattern):
    return min(STORE.glob(pattern))


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 0xFF
    path.write_bytes(data)


def age(days):
    for path in STORE.rglob("*"):
        os.utime(path, (then := path.stat().st_mtime - days * 86400, then))


def test_runs_shows_state_coverage_and_throughput(audited, saliency):
    start = time.monotonic()
    audited(ROWS[:5], "--games=0"), audited(ROWS, "--games=0")
    listed = json.loads(saliency("runs", "--format=json").out)
    assert [(each["audit"], each["state"], each["rows"], each["coverage"], each["failed"]) for each in listed] == [
        ("reviews", "superseded", 5, 1, 0),
        ("reviews", "done", 8, 1, 0),
    ]
    assert all(each["docs_per_second"] >= round(5 / (time.monotonic() - start), 1) for each in listed)


@pytest.mark.slow
def test_verify_names_every_kind_of_lost_file_and_makes_only_those_again(stored, saliency):
    stored()
    shutil.copytree(STORE, "clean")
    assert "all are whole" in saliency("verify").out
    damaged = ["corpus/*", "frequencies/*", "runs/*/documents/000001*", "runs/*/results/random*/games*/*", "log/*/*/*"]
    missing = ["runs/*/results/*/scores/000002*", "runs/*/results/*/word_sums*", "schemas/games*", "runs/*/plan.json"]
    paths, untouched = [*map(one, damaged + missing)], modified(STORE, "runs/*/**/[ds][oc]*/000000.parquet")
    for path in paths[: len(damaged)]:
        flip_a_byte(path)
    for path in paths[len(damaged) :]:
        path.unlink()
    before, dry = modified(STORE, "**/*"), saliency("verify", "--dry-run")
    assert dry.status == 1 and modified(STORE, "**/*") == before
    assert {line.split()[0] for line in dry.out.splitlines()[2:]} == {str(path.relative_to(STORE)) for path in paths}
    assert (result := saliency("verify", "--workers=0")).status == 0, result.out
    assert len(untouched) == 2 and untouched.items() <= modified(STORE).items()
    assert_same_rows(STORE, "clean")
    assert "all are whole" in saliency("verify").out


def test_a_file_that_cannot_be_made_again_is_kept_and_stays_reported(audited, saliency, corpus):
    audited()
    flip_a_byte(part := one("corpus/*"))
    corpus(ROWS[::-1])
    data = part.read_bytes()
    for _ in range(2):
        result = saliency("verify", "--workers=0")
        assert result.status == 1 and "The corpus no longer has these rows" in result.out
    assert part.read_bytes() == data


@pytest.mark.slow
def test_prune_deletes_a_superseded_run_only_after_the_grace_period(audited, saliency, ask):
    audited(ROWS[:5])
    old = {*modified(STORE, "runs/**/*.*"), *STORE.glob("corpus/*"), *STORE.glob("frequencies/*")}
    audited()
    shutil.copytree(STORE, "clean")
    (stale := STORE / "corpus" / f"{'0' * 32}.tmp").touch()
    (theirs := STORE / "corpus" / "notes.txt").touch()
    before = modified(STORE, "**/*")
    assert "Would retire run" in saliency("prune", "--dry-run", "--grace=0").out and modified(STORE, "**/*") == before
    assert "Retired run" in saliency("prune").out and " retired " in saliency("runs").out
    assert saliency("query", "--superseded", "--format=csv", "select doc_count from runs").out.split()[1:] == ["8"]
    age(6)
    assert "Deleted 0 files" in saliency("prune").out and all(path.exists() for path in [*old, stale])
    age(2)
    saliency("prune")
    assert not any(path.exists() for path in [*old, stale]) and theirs.exists()
    assert len(saliency("runs").out.splitlines()) == 2 + 1 and saliency("verify", "--dry-run").status == 0
    assert_same_rows(STORE, "clean")
    audited(ROWS[:5])
    assert ask("select doc_count from runs") == [(5,)]


def test_expired_token_scores_go_and_the_sums_stay(stored, audited, saliency, ask):
    stored()
    sums, metrics = ask(SUMS), ask(METRICS)
    saliency("prune", "--keep-tokens=1d", "--grace=0")
    assert ask("select has_tokens from runs") == [(True,)]
    saliency("prune", "--keep-tokens=0", "--grace=0")
    assert not list(STORE.glob("runs/*/results/*/scores")) and ask("select count(*) from token_scores") == [(0,)]
    assert ask(SUMS) == sums and ask(METRICS) == metrics
    assert "Nothing to do" in audited().err and ask("select has_tokens from runs") == [(False,)]
    one("runs/*/results/*/word_sums.parquet").unlink()
    assert saliency("verify", "--workers=0").status == 0 and ask(SUMS) == sums


def test_a_run_can_be_retired_by_name_and_audited_again(stored, audited, saliency, ask):
    stored()
    ((run_id,),) = ask("select run_id from runs")
    assert saliency("prune", "--run=nothing").status == saliency("prune", "--grace=soon").status == 2
    saliency("prune", f"--run={run_id}", "--grace=0")
    assert ask("select * from runs") == [] and not list(STORE.glob("[cr]*/**/*.parquet"))
    assert saliency("verify", "--dry-run").status == 0
    audited()
    assert ask("select run_id, doc_count from runs") == [(run_id, 8)]


def files_with(word):
    def content(path):
        return str(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else path.read_text()

    return [path for path in STORE.rglob("*.*") if path.is_file() and word in content(path)]


@pytest.mark.slow
@pytest.mark.parametrize("has_expired", [False, True])
def test_a_forgotten_document_is_in_no_file_and_no_later_audit(stored, audited, saliency, ask, has_expired):
    secret = {"id": "ticket-77", "text": "Zebediah found it awful."}
    rows = [*ROWS[:4], secret, *ROWS[4:]]
    stored(rows[:6]), audited(rows)
    if has_expired:
        saliency("prune", "--keep-tokens=0")
    assert len(files_with("zebediah")) >= 5 and files_with("ticket-77")
    Path("ids.txt").write_bytes(b"\xef\xbb\xbfticket-77\r\n\r\nnobody\r\n")
    listed = saliency("forget", "--ids=ids.txt", "--dry-run").out
    assert listed.startswith("Would erase 2 rows.\n") and listed.count(secret["text"]) == 2 and files_with("ticket-77")
    result = saliency("forget", "--ids=ids.txt")
    assert (result.status, result.out) == (2, "Erased 2 rows from 2 runs.\n")
    assert "does not know 1 of the 2 ids: 'nobody'." in result.err
    assert saliency("forget", "--ids=ids.txt").err == result.err  # an id that is forgotten already is known
    assert files_with("ebediah") == files_with("ticket-77") == []
    assert ask("select doc_count from runs") == [(8,)] and saliency("verify", "--dry-run").status == 0
    if not has_expired:
        stored(ROWS, store="clean")
        assert_same_rows(STORE, "clean")
    assert "Leaving out 1 forgotten row." in audited(rows).err
    Path("ids.txt").write_text("early")
    assert saliency("forget", "--ids=ids.txt", "--ahead").status == 0
    audited([*rows, {"id": "nobody", "text": "good"}, {"id": "early", "text": "Zebediah again"}])
    assert files_with("ebediah") == files_with("ticket-77") == []
    assert ask("select count(*) from documents") == [(9,)]


@pytest.mark.slow
def test_an_id_made_from_a_row_number_does_not_pass_to_the_next_row(audit, corpus, saliency, ask):
    options = "corpus.jsonl", "--name=reviews", "--explainer=gradcam"
    corpus(["good", "Zebediah", "bad"])
    audit(*options)
    Path("ids.txt").write_text(ask("select doc_id from documents where text = 'Zebediah'")[0][0])
    saliency("forget", "--ids=ids.txt")
    corpus(["fine", "good", "Zebediah", "bad"])
    audit(*options)
    assert ask("select text from documents order by row_index") == [("fine",), ("good",), ("bad",)]
