"""Series go on when the model on the Hub, an explainer or the release changes, and count each window once."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pytest

from saliency_ops.explainers.specs import split_spec
from support import tiny
from support.model_hub import model_hub
from support.rows import assert_same_rows, modified

RELEASE = "ca43e39"
STORE, TEXTS = Path("saliency-store"), tiny.reviews()
WINDOWS = "select count(distinct series_id), count(*), count(distinct window_start) from runs"


@pytest.fixture
def arrive(corpus):
    def write(day, texts=None):
        Path(f"logs/2026-03-0{day}").mkdir(parents=True, exist_ok=True)
        corpus(texts or TEXTS[4 * day :][:4], f"logs/2026-03-0{day}/a.jsonl")

    return write


def days(model, last, *more):
    options = "--workers=0", "--precision=fp32", "--games=0", "--explainer=gradcam", "--no-report"
    return (
        "backfill",
        "logs/{date}/*",
        "--from=2026-03-01",
        f"--to=2026-03-0{last}",
        f"--model={model}",
        *options,
        *more,
    )


@pytest.fixture
def backfill(saliency):
    def run(model, last, *more):
        result = saliency(*days(model, last, "--trials=0", *more))
        assert result.status == 0, result.err
        result.states = [line[12:].split("  ")[0] for line in result.out.splitlines()[2 : 2 + last]]
        return result

    return run


@pytest.mark.slow
def test_after_a_push_new_windows_take_the_new_commit_and_old_ones_stay(backfill, arrive, ask, tiny_model, monkeypatch):
    with model_hub() as hub:
        hub.use(monkeypatch, Path("cache").absolute())
        first = hub.push("team/model", tiny_model)
        arrive(1), arrive(2)
        backfill("team/model", 2)
        second = hub.push("team/model", tiny.build(Path("retrained"), seed=1))
        arrive(3), arrive(2, TEXTS[8:13])
        result = backfill("team/model", 3)
    assert result.states == ["up to date", "done", "done"] and f"is now commit {second}" in result.err
    assert ask("select revision, doc_count from runs order by window_start") == [(first, 4), (second, 5), (second, 4)]
    assert ask(WINDOWS) == [(1, 3, 3)]


def test_a_model_that_is_overwritten_in_its_folder_counts_no_window_twice(backfill, arrive, ask, tiny_model):
    arrive(1)
    backfill(shutil.copytree(tiny_model, "served"), 1)
    shutil.copytree(tiny.build(Path("retrained"), seed=1), "served", dirs_exist_ok=True)
    result = backfill("served", 1)
    assert result.states == ["done"] and "has new files" in result.err and ask(WINDOWS) == [(1, 1, 1)]


@pytest.mark.slow
def test_a_new_version_of_an_explainer_starts_with_the_next_window_and_raises_no_alert(
    backfill, arrive, ask, tiny_model, monkeypatch, saliency
):
    arrive(1), arrive(2, TEXTS[4:8]), arrive(3, TEXTS[4:8])
    backfill(tiny_model, 1, "--alert=drift")
    before, old = modified(STORE), split_spec("gradcam")[0]
    registry = sys.modules["saliency_ops.explainers.registry"]
    (known,) = (each for each in vars(registry).values() if isinstance(each, dict) and each.get("gradcam") is old)
    monkeypatch.setitem(known, "gradcam", replace(old, version=old.version + 1))
    result = backfill(tiny_model, 3, "--alert=drift")
    assert result.states == ["up to date", "done", "done"] and before.items() <= modified(STORE).items()
    assert "only the predictions are compared" in result.err and "Left out 1 run of the baseline" in result.err
    versions = ask("select map_values(explainer_versions)[1] from runs order by window_start")
    assert versions == [(old.version,), (old.version + 1,), (old.version + 1,)] and ask("from alerts") == []

    ((run_id,),) = ask("select run_id from runs order by window_start limit 1")
    next(STORE.glob(f"runs/{run_id}/results/*/scores/*")).unlink()
    assert "gradcam has changed" in saliency("verify", "--workers=0").out
    assert backfill(tiny_model, 1, "--alert=drift").states == ["done"] and saliency("verify").status == 0


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "-C", Path(__file__).parents[2], "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("this clone does not have the last release's commit")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.mark.slow
def test_what_the_last_release_stored_resumes_and_goes_on(
    release, prefect_server, backfill, audit, arrive, corpus, saliency, ask, tiny_model
):
    def released(*commands):
        """Its own code, in one process, reporting to the tests' Prefect server."""
        script = "import json, sys, saliency_ops.flows.cli as cli; exit(any(map(cli.main, json.loads(sys.argv[1]))))"
        variables = os.environ | {"PYTHONPATH": str(release)}
        result = subprocess.run(
            [sys.executable, "-c", script, json.dumps(commands)], env=variables, capture_output=True
        )
        assert result.returncode == 0, result.stderr.decode()

    chinese, single = ["这部电影非常好看", *TEXTS[:3]], ("corpus.jsonl", "--shard-size=2", "--games=3")
    arrive(1, ["Thanks!", *TEXTS[:3]]), arrive(2, chinese), corpus(TEXTS[20:26])
    Path("ids.txt").write_text("2026-03-01/a.jsonl:1")
    options = f"--model={tiny_model}", "--workers=0", "--precision=fp32", "--no-report", "--store=single"
    released(days(tiny_model, 2, "--alert=drift"), ["forget", "--ids=ids.txt"], ["audit", *single, *options])
    ids = ask("select run_id from runs order by window_start")

    shutil.copytree("single", "unfinished")
    shutil.rmtree("unfinished/manifests")
    for path in Path("unfinished").glob("runs/*/**/00000[12].parquet"):
        path.unlink()
    with_findings = *single, "--trials=4000", "--judge=none"
    stored = {name: modified(Path(name)) for name in ("single", "unfinished")}
    for name, files in stored.items():
        assert "Testing shortcuts" in audit(*with_findings, f"--store={name}").err
        assert files.items() <= modified(Path(name)).items()
    added = {
        path.parts[4].rpartition("-")[0]
        for path in modified(Path("single"), "**/scores/*").keys() - stored["single"].keys()
    }
    assert added == {"gates"}  # the one explainer that has a new version
    assert ask("select run_id from runs", "unfinished") == ask("select run_id from runs", "single")
    assert_same_rows("unfinished", "single")
    next(Path("single").glob("runs/*/documents/*")).write_bytes(b"torn")
    assert saliency("verify", "--workers=0", "--store=single").status == 0
    assert_same_rows("unfinished", "single")

    arrive(3, chinese), arrive(4, ["Thanks!", *TEXTS[5:8]])
    result = backfill(tiny_model, 3, "--alert=drift", "--trials=4000")  # the default, as in the same command
    assert result.states == ["up to date", "up to date", "done"] and "by different rules" in result.err
    assert ask("select run_id from runs order by window_start")[:2] == ids and ask(WINDOWS) == [(1, 3, 3)]
    longest = "select max(length(word)) from word_scores where word >= '一' group by window_start order by window_start"
    assert ask(longest) == [(1,), (2,)]
    backfill(tiny_model, 4, "--alert=drift", "--trials=4000")
    assert ask("select count(*) from documents where text = 'Thanks!'") == [(0,)]  # its mark keeps its reach
    Path("ids.txt").write_text("2026-03-02/a.jsonl:1")
    assert saliency("forget", "--ids=ids.txt").out == "Erased 1 row from 1 run.\n"
    assert saliency("verify", "--dry-run").status == 0
