import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.stores import document, write_run

RED = "\x1b[31m'a"
GOOD, NEWS, BAD = document("good", RED, [1]), document("news", RED, [1]), document("bad", "b", [1])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    for run_id, documents in [
        ("old-1", [GOOD] * 30 + [BAD] * 30),
        ("old-2", [GOOD] * 29 + [BAD] * 30 + [GOOD | {"predicted": "b"}]),
        ("new", [GOOD] * 10 + [NEWS] * 20 + [BAD] * 30),
    ]:
        write_run(root, documents, run_id=run_id, classes=(RED, "b"))
    return f"--store={root}"


def test_drift_exits_3_and_names_the_word(saliency, store):
    result = saliency("compare", "old-1", "n", store)
    assert result.status == 3 and "“news”" in result.err
    assert "news +0.6667 0.00% → 66.67% – → 1.000 more frequent" in " ".join(result.out.split())
    assert "\\x1b[31m'a" in result.out and "\x1b" not in result.out + result.err
    assert saliency("compare", "old-1", "n", store, "--no-alert").status == 0


def test_one_changed_prediction_is_listed_and_is_no_drift(saliency, store):
    result = saliency("compare", "old-1", "old-2", store)
    assert result.status == 0 and "No drift" in result.out and "changed for 1 of 60" in result.out
    assert result.out.splitlines()[-1].split() == ["d59", "\\x1b[31m'a", "0.75", "b", "0.75", "good"]


def test_the_json_keeps_its_keys(saliency, store):
    found, same = (json.loads(saliency("compare", "old-1", run, store, "--format=json").out) for run in ("n", "old-2"))
    assert [" ".join(each) for each in (found, found["run"], found["rates"][0], found["classes"][0])] == [
        "has_drifted p_value baseline run is_same_corpus rates classes shared_count changed_count"
        " changed_documents notes accuracy",
        "run_ids doc_count",
        "target baseline_rate rate p_value has_drifted",
        "explainer target baseline_doc_count doc_count drift p_value has_drifted word_count rose fell",
    ]
    assert " ".join(found["classes"][0]["rose"][0]) == (
        "word causes baseline_frequency frequency baseline_reliance reliance"
        " change change_from_frequency change_from_reliance p_value"
    )
    assert " ".join(same["changed_documents"][0]) == (
        "doc_id text baseline_run_id baseline_row_index baseline_predicted baseline_probability"
        " run_id row_index predicted probability"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("old new", "more of the id"),
        ("new new", "both sides"),
        ("old-1 new --alpha nan", "--alpha cannot be nan"),
        ("old-1 new --min-effect -1", "--min-effect cannot be"),
        ("old-1 new --min-docs 0", "--min-docs cannot be"),
        ("old-1 new --explainer gate", "Did you mean 'gates'"),
    ],
)
def test_bad_input_exits_2(saliency, store, arguments, message):
    result = saliency("compare", *arguments.split(), store)
    assert (result.status, result.out) == (2, "") and message in result.err


@pytest.mark.slow
def test_it_imports_nothing_slow_and_alerts_though_its_reader_has_left(store, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    command = [sys.executable, "-Ximporttime", Path(sys.executable).with_name("saliency"), "compare", "old-1", "new"]
    with subprocess.Popen([*command, store], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        imported = {line.rpartition("|")[2].strip() for line in process.stderr}
    assert process.returncode == 3
    assert "duckdb" in imported and not imported & {"torch", "transformers", "ray", "prefect", "datasets"}
