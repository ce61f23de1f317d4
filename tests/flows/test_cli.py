import json
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from saliency_ops import Explainer
from support.stores import document, write_run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.jsonl", "absent.jsonl does not exist"),
        ("*.csv", "matches no file"),
        ("", "Name the corpus"),
        ("corpus.jsonl --text body", "no column 'body'"),
        ("corpus.jsonl --model ./absent", "./absent does not exist"),
        ("corpus.jsonl --explainer gradcan", "Did you mean 'gradcam'"),
        ("corpus.jsonl --explainer gradcam:layer=9", "from 0 to 4"),
        ("corpus.jsonl --decoder ./absent", "--decoder cannot be used"),
        ("corpus.jsonl --games some", "--games cannot be 'some'"),
        ("corpus.jsonl --precision fp8", "'fp32', 'tf32', 'bf16', 'fp16' or 'int8'"),
        ("corpus.jsonl --max-length 9000", "--max-length must be from 3 to 512"),
        ("corpus.jsonl --label-map a=b", "no class 'b'"),
        ("corpus.jsonl --target label", "needs labels"),
        ("corpus.jsonl --target neutral", "no class 'neutral'"),
        ("corpus.jsonl --metric aocp", "Did you mean 'aopc'"),
        ("corpus.jsonl --metric auprc", "--rationale"),
        ("corpus.jsonl --metric aopc --games 0", "--metrics-only"),
        ("corpus.jsonl --protocol lime", "'attcat'"),
        ("corpus.jsonl --idf corpus.jsonl", "not a table"),
        ("corpus.jsonl --store corpus.jsonl", "is a file"),
        ("corpus.jsonl --store ftp://localhost/bucket", "is a URL"),
        ("corpus.jsonl --config absent.toml", "absent.toml cannot be read"),
    ],
)
@pytest.mark.slow
def test_bad_input_gets_one_line_before_the_flow_starts(saliency, corpus, tiny_model, monkeypatch, arguments, message):
    never = nullcontext(lambda: pytest.fail("it waited for Prefect"))
    monkeypatch.setattr("saliency_ops.flows.commands.audit.starting_prefect_api", lambda: never)
    corpus(["fine"])
    result = saliency("audit", "--model", tiny_model, *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1) and message in result.err
    assert [path.name for path in Path().iterdir()] == ["corpus.jsonl"]


def test_a_corpus_with_no_readable_text_is_refused(saliency, corpus):
    result = saliency("audit", corpus([{"text": {"0": "good"}}]), "--model=unused", "--text=text")
    assert result.status == 2 and "by a dotted path" in result.err


def test_a_missing_model_and_a_mistyped_config_key_are_named(saliency):
    assert "--model is required" in saliency("audit", "corpus.jsonl").err
    Path("audit.toml").write_text("explainers = []")
    assert "Did you mean 'explainer'" in saliency("audit", "--config=audit.toml").err


def test_query_prints_each_format(saliency, tmp_path):
    write_run(tmp_path / "saliency-store", [document("good film", "a", [2, 0.5])])
    query = "select word, score, word from word_scores order by score"
    assert (
        saliency("query", query).out
        == "word  score  word_1\n----  -----  ------\nfilm    0.5  film\ngood      2  good\n"
    )
    assert saliency("query", query, "--format=csv").out.splitlines() == [
        "word,score,word_1",
        "film,0.5,film",
        "good,2.0,good",
    ]
    (run,) = json.loads(saliency("query", "from runs", "--format=json").out)
    assert (run["audit"], run["window_start"], run["classes"]) == ("nightly", None, ["a", "b"])


def test_a_bad_query_exits_2_with_the_cause(saliency, tmp_path):
    assert "no store at saliency-store" in saliency("query", "from runs").err
    write_run(tmp_path / "saliency-store", [document("good", "a", [1])])
    for query, cause in [("from class_word", "class_words"), ("selct 1", "syntax error"), (" ", "empty")]:
        result = saliency("query", query)
        assert result.status == 2 and cause in result.err


def test_inspect_shows_how_a_corpus_is_read(saliency, corpus):
    corpus([{"sentence": "\x1b[31mred", "label": 1}, {"sentence": "", "label": 0}])
    found = json.loads(saliency("inspect", "corpus.jsonl", "--format=json").out)
    assert (found["row_count"], found["skipped_count"], found["files"][0]["text"]) == (2, 1, "sentence")
    shown = saliency("inspect", "corpus.jsonl").out
    assert "\\x1b[31mred" in shown and "\x1b" not in shown and "the text is empty" in shown


def test_explain_shows_the_prediction_the_text_as_typed_and_the_top_word(saliency, tiny_model):
    text = "a [bold]good\x1b film"
    result = saliency("explain", text, "--model", tiny_model, "--explainer=gradcam", "--precision=fp32")
    (explanation,) = Explainer(tiny_model, ["gradcam"], "fp32").explain([text])
    top, _ = max(explanation.word_scores("gradcam"), key=lambda item: item[1])
    assert f"Predicted: {explanation.predicted}" in result.out and "a [bold]good\\x1b film" in result.out
    assert f"for {explanation.predicted}: {top} +" in result.out
    assert saliency("explain", "fine", "--model", tiny_model, "--target=neutral").status == 2


@pytest.mark.parametrize("arguments", ["--help", "audit --help", "query select(1)", "inspect corpus.jsonl"])
@pytest.mark.slow
def test_the_quick_commands_import_nothing_slow(corpus, tmp_path, arguments):
    corpus(["fine"])
    write_run(tmp_path / "saliency-store", [document("good", "a", [1])])
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("saliency"), *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "argparse" in imported and not imported & {"torch", "transformers", "ray", "prefect", "datasets"}
