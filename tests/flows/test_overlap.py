"""A backfill on several actors, whose windows overlap, against the same one in a single process."""

import json
import re
from pathlib import Path

import pytest

from saliency_ops.tasks.audit import worker
from support.rows import assert_same_rows
from support.tiny import reviews

TEXTS, DAYS = reviews(), (1, 2, 4, 5)
OPTIONS = "--from=2026-03-01", "--to=2026-03-05", "--precision=fp32", "--games=3", "--trials=60", "--judge=none"
OPTIONS += "--explainer=decoded-gradcam", "--idf=corpus", "--shard-size=2", "--served=served", "--no-report"


@pytest.fixture
def days(corpus):
    """The first is the largest, so the later ones are ready to commit before it."""
    for day in DAYS:
        texts = TEXTS[:16] if day == 1 else TEXTS[4 * day + 8 :][:4]
        corpus([{"text": text, "served": (day + row) % 2} for row, text in enumerate(texts)], f"2026-03-0{day}.jsonl")


@pytest.mark.slow
def test_overlapping_windows_give_the_rows_of_one_after_another(days, saliency, spawn, tiny_model, ask, monkeypatch):
    loads, load = [], worker.load_checkpoint
    monkeypatch.setattr(worker, "load_checkpoint", lambda source: loads.append(source) or load(source))
    command = "backfill", "{date}.jsonl", "--model", tiny_model, *OPTIONS
    assert saliency(*command, "--workers=0", "--store=clean").status == 0
    assert len(loads) == 1  # though each window has its own served answers

    overlapping = spawn(*command, "--workers=2")
    assert overlapping.until() == 0, overlapping.err.read_text()
    assert_same_rows(Path("saliency-store"), "clean")
    for query in "select run_id, kind, message from findings", "select run_id, word, round(idf, 6) from class_words":
        assert ask(f"{query} order by all") == ask(f"{query} order by all", "clean")

    told = overlapping.err.read_text()
    states = ["done", "done", "no data", "done", "done"]
    assert re.findall(r"^Window 2026-03-0\d .*: (.*)\.$", told, re.MULTILINE) == states
    assert "2026-03-05: Explaining: 4/4 documents" in told and "The workers were busy for" in told
    attempts = [json.loads(path.read_text()) for path in Path("saliency-store/attempts").iterdir()]
    first, second, *_ = sorted(attempts, key=lambda each: each["started_at"])
    assert second["started_at"] < first["seen_at"]
    assert all(first["stages"][stage]["job_count"] for stage in ("sums", "sentences", "cues"))
