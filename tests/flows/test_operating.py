"""What an operator is told: where a run's time went, and what a backfill will cost."""

import json
import re
from pathlib import Path

import pytest

from saliency_ops.basics.buckets import refuse_credentials
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.audit.run import requested_runs
from saliency_ops.tasks.audit.stages.cues import Cues
from saliency_ops.tasks.audit.worker import Worker
from saliency_ops.tasks.estimate import sample_audit
from saliency_ops.tasks.store import Store
from support.rows import modified
from support.tiny import reviews

TEXTS, STORE = reviews(), Path("saliency-store")


@pytest.fixture
def backfill(saliency, tiny_model):
    options = "--from=2026-03-01", "--to=2026-03-03", "--workers=0", "--precision=fp32", "--trials=0", "--no-report"
    return lambda *more: saliency("backfill", "{date}.jsonl", "--model", tiny_model, *options, *more)


def test_runs_lists_each_stage_with_its_jobs_and_tokens(audit, corpus, saliency, ask):
    audit(corpus(TEXTS[:6]), "--explainer=gradcam", "--shard-size=2")
    (attempt,) = (json.loads(path.read_text()) for path in STORE.glob("attempts/*"))
    assert [(attempt["stages"]["scores"]["token_count"],)] == ask("select count(*) from token_scores")

    stages = {each["stage"]: each for each in json.loads(saliency("runs", "--stages", "--format=json").out)}
    (run,) = json.loads(saliency("runs", "--format=json").out)
    assert stages["scores"]["jobs"] == 3 and "pilot" not in stages
    assert stages["scores"]["worker_seconds"] <= stages["scores"]["seconds"]
    assert stages["scores"]["tokens_per_second"] == run["tokens_per_second"] > run["docs_per_second"]
    assert 0 <= run["busy_share"] < stages["scores"]["busy_share"] <= 1


@pytest.mark.slow
def test_a_dry_run_foresees_the_size_of_the_store_within_a_factor_of_two(backfill, corpus):
    for day, count in (1, 300), (2, 900), (3, 600):
        corpus([f"{TEXTS[row % 23]} {TEXTS[row % 19]}" for row in range(count)], f"2026-03-0{day}.jsonl")
    options = "--explainer=gradcam", "--games=10"
    told = backfill(*options, "--dry-run").err
    assert re.search(
        r"3 windows would take about \d.* in one process.*\nThe estimate is from \d+ rows of 2026-03-02", told
    )
    number, unit = re.search(r"add about ([\d.]+) (kB|MB)", told).groups()
    assert not STORE.exists() and backfill(*options).status == 0
    size = sum(path.stat().st_size for path in STORE.rglob("*") if path.is_file())
    assert size / 2 < float(number) * {"kB": 1e3, "MB": 1e6}[unit] < size * 2
    assert "would take" not in backfill(*options, "--dry-run").err


@pytest.mark.slow
def test_a_dry_run_reads_no_forgotten_row_and_leaves_no_text(backfill, corpus, saliency, monkeypatch):
    rows = [{"id": f"r{row}", "text": f"{text} jo{row}@example.com"} for row, text in enumerate(TEXTS[:4])]
    corpus(rows, "2026-03-01.jsonl")
    options = "--id=id", "--games=0", "--redact=email"
    assert backfill(*options, "--explainer=gradcam").status == 0
    Path("ids.txt").write_text("r1")
    assert saliency("forget", "--ids=ids.txt").status == 0

    read, travelled, own_read, own_fill = set(), [], Worker.read, sample_audit._fill

    def noting(worker, run, *more):
        items = own_read(worker, run, *more)
        read.update(each.texts[0] for each in items.examples.values())
        return items

    monkeypatch.setattr(Worker, "read", noting)
    monkeypatch.setattr(sample_audit, "_fill", lambda store, files: travelled.append(store) or own_fill(store, files))
    before = modified(STORE, "**/*")
    assert "1 window would take" in backfill(*options, "--explainer=cat", "--dry-run").err
    assert read == {row["text"] for row in rows if row["id"] != "r1"}
    assert modified(STORE, "**/*") == before
    assert travelled and not any(Path(str(store)).exists() for store in travelled)


@pytest.mark.slow
def test_a_dry_run_takes_no_file_of_the_store_for_the_corpus(saliency, corpus, tiny_model):
    Path("flat").mkdir()
    corpus([{"text": text, "at": f"2026-03-0{1 + row % 2}"} for row, text in enumerate(TEXTS[:4])], "flat/a.jsonl")
    command = "backfill", "flat", "--timestamp=at", "--store=flat/store", "--model", tiny_model, "--from=2026-03-01"
    command += "--workers=0", "--games=0", "--trials=0", "--explainer=gradcam", "--no-report"
    assert saliency(*command, "--to=2026-03-01").status == 0
    assert "1 window would take" in saliency(*command, "--to=2026-03-02", "--dry-run").err


@pytest.mark.slow
def test_a_job_for_the_cues_that_comes_too_late_leaves_the_trials_alone(audit, corpus, ask):
    audit(corpus(TEXTS), "--explainer=gradcam", "--trials=60", "--judge=none")
    ((run_id,),), before = ask("select run_id from runs"), modified(STORE)
    (run,) = requested_runs(Store.at(STORE), run_id)
    (job,) = Cues().jobs(run, Cues().outputs(run))
    job.perform(None)
    assert modified(STORE) == before and any("interventions" in path.parts for path in before)


def test_a_url_with_one_slash_makes_no_folder(saliency, corpus, tiny_model):
    result = saliency("audit", corpus(TEXTS[:2]), "--model", tiny_model, "--store=foo:/jo:SECRET@acme/audits")
    assert result.status == 2 and "a URL with one slash" in result.err and "SECRET" not in result.err
    assert not Path("foo:").exists()


@pytest.mark.parametrize(
    "typed", ["s3://b/x?secret=1", "gs://b/x?password=1", "s3://AK:12/SECRET@b/x", " s3://a:b@c/x", "AccountKey=1;x=2"]
)
def test_more_spellings_of_a_secret_are_refused(typed):
    with pytest.raises(InputError, match="seems to hold credentials"):
        refuse_credentials(typed, "store")
