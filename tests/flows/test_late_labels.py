"""`saliency label`, held against audits that had the labels from the start."""

import json
import shutil
from pathlib import Path
from unittest.mock import patch

import duckdb
import pytest

from support import architectures, keywords

FORMAT_1 = Path(__file__).parents[1] / "sql" / "stores" / "format-1"
LABELS = "select doc_id, label from documents where label is not null order by doc_id"


def unlabelled(rows, first=0):
    return [{"id": index, "text": row["text"]} for index, row in enumerate(rows, first)]


@pytest.fixture
def label(saliency, tmp_path):
    def run(lines, *options, status=0):
        (tmp_path / "labels.csv").write_text("\n".join(["id,label", *lines]))
        result = saliency("label", "labels.csv", "--id=id", "--no-report", *options)
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def four(audit_or_copy, corpus):
    audit_or_copy(corpus(unlabelled(keywords.rows(4))), "--id=id", "--explainer=grad-x-activation", "--name=reviews")


def same_in_both(ask, view, columns="* exclude (run_id)"):
    late, early = (ask(f"select {columns} from {view} order by all", store) for store in ("saliency-store", "early"))
    assert late and late == [tuple(pytest.approx(v) if isinstance(v, float) else v for v in row) for row in early], view


@pytest.mark.slow
def test_labelling_a_finished_run_gives_what_an_audit_with_the_labels_gives(
    audit, ask, corpus, saliency, keyword_model, tmp_path
):
    rows = keywords.rows(100) + keywords.rows(20, 1, [keywords.CUE])
    truths = [next(name for name, words in keywords.KEYWORDS.items() if row["keyword"] in words) for row in rows]
    truths[:12] = [keywords.CLASSES[keywords.CLASSES.index(each) - 1] for each in truths[:12]]
    labelled = [row | {"label": truth} for row, truth in zip(unlabelled(rows), truths, strict=True)]
    options = (
        "--model",
        keyword_model,
        "--id=id",
        "--explainer=grad-x-activation",
        "--games=30",
        "--metric=keep_accuracy",
    )
    options += "--trials=1000", "--judge=none"
    audit(corpus(labelled), *options, "--store=early")
    audit(corpus(unlabelled(rows)), *options)
    before = ask("select run_id from runs")
    with patch("saliency_ops.models.checkpoint.load_checkpoint", side_effect=AssertionError):
        result = saliency("label", corpus(labelled, "labels.jsonl"), "--id=id", "--label=label")
    assert result.status == 0 and ask("select run_id from runs") == before
    for view in "documents", "predictions", "label_issues", "error_words()", "game_curves", "metrics", "checks":
        same_in_both(ask, view)
    same_in_both(ask, "shortcuts", "word, target, label_share, label_skew, error_rate, verdict, reason")
    same_in_both(ask, "findings", "kind, severity, cue, message")
    right = sum(row["label"] == truth for row, truth in zip(rows, truths, strict=True))
    assert f"{right / 120:.3f}".rstrip("0") in result.out
    assert "of 120 labelled" in next(tmp_path.glob("saliency-store/runs/*/report.html")).read_text()
    assert "Nothing to do" in audit(corpus(unlabelled(rows)), *options).err
    assert len(ask(LABELS)) == 120


@pytest.mark.slow
@pytest.mark.parametrize(
    ("head", "labels"),
    [("multi-label", [["negative"], [], ["positive", "negative"], ["positive"]]), ("regression", [0.5, 1, -2, 3.25])],
)
def test_late_labels_of_other_heads(audit, ask, corpus, saliency, tiny_models, head, labels):
    model = tiny_models("bert", ("value",)) if head == "regression" else tiny_models("bert")
    rows = unlabelled(keywords.rows(4))
    labelled = [row | {"label": each} for row, each in zip(rows, labels, strict=True)]
    options = "--model", model, f"--head={head}", "--id=id", "--explainer=grad-x-activation", "--games=4"
    options += ("--target=positive",) * (head == "multi-label")
    audit(corpus(labelled), *options, "--store=early")
    audit(corpus(rows), *options)
    assert saliency("label", corpus(labelled, "labels.jsonl"), "--id=id", "--no-report").status == 0
    for view in "documents", "predictions", "game_steps":
        same_in_both(ask, view)


@pytest.mark.slow
def test_late_answers_to_questions(audit, ask, corpus, saliency, tmp_path):
    reader = architectures.build(tmp_path / "reader", "BERT, question answering")[0]
    rows = [{"id": index, "question": "what?", "context": text} for index, text in enumerate(keywords.texts(4))]
    options = "--model", reader, "--id=id", "--explainer=grad-x-activation", "--games=4"
    audit(corpus(rows), *options)
    predicted = [each for (each,) in ask("select predicted from documents order by row_index")]
    answers = [["nothing", f"{predicted[0].upper()}!"], ["nothing"], [], [predicted[3]]]
    labelled = [row | {"answers": each} for row, each in zip(rows, answers, strict=True)]
    assert saliency("label", corpus(labelled), "--id=id", "--label=answers", "--no-report").status == 0
    audit("corpus.jsonl", *options, "--store=early")
    assert {each for (each,) in ask("select is_correct from documents")} == {True, False}
    for view in "documents", "predictions", "game_steps":
        same_in_both(ask, view)


def test_labels_are_corrected_and_odd_rows_are_counted(four, label, ask):
    result = label(["0,positive", "1.0,NEGATIVE", "2.0,negative", " 2 ,positive", "3,", "77,negative", "78,negative"])
    assert ask(LABELS) == [("0", "positive"), ("1", "negative"), ("2", "positive")]
    for words in "No run holds 2 ids, such as '77'", "repeat 1 id, 1 of them with different", "1 row with no label":
        assert words in result.err
    corrections = ["0,negative", "1,negative", "3,1"]
    assert label(corrections, "--dry-run").out.split()[-3:] == ["1", "1", "1"] and len(ask(LABELS)) == 3
    label(corrections)
    assert ask(LABELS) == [("0", "negative"), ("1", "negative"), ("2", "positive"), ("3", "positive")]
    assert ask("select bool_and(is_correct = (label = predicted)) from documents") == [(True,)]


def test_the_same_labels_again_change_no_file(four, label, tmp_path):
    label(["0,positive"])
    before = sorted(tmp_path.glob("saliency-store/**/*.*"))
    label(["0,positive"])
    assert sorted(tmp_path.glob("saliency-store/**/*.*")) == before


@pytest.mark.parametrize(
    ("lines", "options", "words"),
    [
        (["a,positive"], [], "Stored ids look like '0'"),
        (["0,spam", "1,ham"], [], "neither the model's classes"),
        (["0,positive"], ["--id=key"], "no column 'key' for --id"),
        (["0,positive"], ["--name=other"], "no finished run of the audit 'other'"),
        (["0,"], [], "has both an id and a label"),
    ],
)
def test_labels_that_cannot_be_joined_are_refused(four, label, ask, lines, options, words):
    assert words in label(lines, *options, status=2).err and ask(LABELS) == []


def test_an_id_that_two_corpora_use_labels_neither_until_one_is_named(four, audit, corpus, label, ask):
    audit(corpus(unlabelled(keywords.rows(2, 5), 3), "other.jsonl"), "--id=id", "--explainer=grad-x-activation")
    assert "1 id that several different documents have, such as '3'" in label(["3,positive", "4,negative"]).err
    assert ask(LABELS) == [("4", "negative")]
    label(["3,positive"], "--name=reviews")
    assert ask("select audit from documents where doc_id = '3' and label = 'positive'") == [("reviews",)]


def test_labels_go_only_to_the_task_that_they_are_of(four, audit, label, ask, keyword_model):
    audit("corpus.jsonl", "--id=id", "--explainer=grad-x-activation", "--model", keyword_model)
    assert "is positive to run" in label(["0,1"], status=2).err
    assert "take no labels" in label(["0,neutral", "1,neutral"]).err
    assert ask("select distinct model from documents where label = 'neutral'") == [(str(keyword_model),)]


def test_a_late_label_means_what_the_audit_was_told(audit, corpus, label, ask):
    rows = unlabelled(keywords.rows(2))
    audit(
        corpus([rows[0] | {"label": 1}, rows[1]]), "--id=id", "--explainer=grad-x-activation", "--label-map=1=negative"
    )
    label(["1,1"])
    assert ask(LABELS) == [("0", "negative"), ("1", "negative")]


def test_late_data_keeps_the_labels_of_the_rows_that_stay(four, audit, corpus, label, ask):
    label(["0,positive", "1,positive", "2,positive"])
    rows = unlabelled(keywords.rows(5))
    rows[1]["text"], rows[2]["label"] = "another text", "negative"
    result = audit(corpus(rows[::-1]), "--id=id", "--explainer=grad-x-activation", "--name=reviews")
    assert ask(LABELS) == [("0", "positive"), ("2", "negative")] and "does not take 2 late labels" in result.err


def test_forget_erases_late_labels_and_prune_keeps_the_rest(four, label, saliency, ask, tmp_path):
    label(["0,positive", "1,negative"])
    label(["2,negative"])
    (tmp_path / "ids").write_text("0")
    assert saliency("forget", "--ids=ids").status == 0
    assert ask("select distinct row_index from 'saliency-store/runs/*/labels/**/*.parquet' order by 1") == [(1,), (2,)]
    label(["0,positive"], status=2)
    assert saliency("prune", "--grace=0").status == 0 and saliency("verify", "--dry-run").status == 0
    assert len(list(tmp_path.glob("saliency-store/runs/*/labels/**/*.parquet"))) == 1
    assert ask(LABELS) == [("1", "negative"), ("2", "negative")]


def test_damaged_labels_are_reported_and_a_lost_manifest_loses_none(four, label, saliency, ask, tmp_path):
    label(["0,positive"])
    max(tmp_path.glob("saliency-store/manifests/*/*.json")).write_text("torn")
    assert saliency("verify", "--workers=0").status == 0 and ask(LABELS) == [("0", "positive")]
    next(tmp_path.glob("saliency-store/runs/*/labels/*.parquet")).write_bytes(b"torn")
    result = saliency("verify", "--workers=0")
    assert result.status == 1 and "`saliency label`" in result.out and ask(LABELS) == []
    label(["0,negative"])
    assert ask(LABELS) == [("0", "negative")] and saliency("verify", "--dry-run").status == 0


def test_a_store_of_format_1_takes_late_labels(label, ask, tmp_path):
    shutil.copytree(FORMAT_1, store := tmp_path / "saliency-store")
    query = "select distinct is_correct from game_steps where doc_id = '1' and game = 'hiding' and fraction = 0"
    ((was_right,),) = ask(query)
    label(["1,negative", "3,positive"])
    expected = [("1", "negative"), ("2", "negative"), ("3", "positive"), ("4", "negative")]
    assert ask(LABELS) == expected and ask(query) == [(not was_right,)]
    with duckdb.connect() as plain:
        plain.execute(f"set variable store = '{store}'; {(store / 'views.sql').read_text()}")
        assert plain.execute(LABELS).fetchall() == expected


@pytest.mark.slow
def test_a_backfill_joins_its_pattern_to_earlier_windows_and_undoes_no_correction(
    saliency, label, ask, tiny_model, tmp_path
):
    (tmp_path / "labels").mkdir()
    for day in 1, 2:
        rows = unlabelled(keywords.rows(2, day), 10 * day)
        (tmp_path / f"2026-03-0{day}.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def backfill(day, status=0):
        result = saliency(
            *(
                "backfill",
                "{date}.jsonl",
                "--model",
                tiny_model,
                "--id=id",
                "--explainer=grad-x-activation",
                "--games=0",
            ),
            *("--trials=0", "--workers=0", "--no-report", "--late-labels=labels/{date}.csv", "--late-id=ticket"),
            *(f"--from=2026-03-0{day}", f"--to=2026-03-0{day}"),
        )
        assert result.status == status, result.err
        return result

    assert "no late labels at labels/*.csv yet" in backfill(1).err
    (tmp_path / "labels/2026-03-02.csv").write_text("ticket,label\n10,positive\n20,negative\n")
    assert [line.split()[:2] for line in backfill(2).out.splitlines()[2:]] == [
        ["2026-03-01", "labelled"],
        ["2026-03-02", "done"],
    ]
    label(["10,negative"])
    backfill(2)
    assert ask(LABELS) == [("10", "negative"), ("20", "negative")]
    assert "labelled" not in backfill(2).out
    (tmp_path / "labels/2026-03-03.csv").write_text("ticket,label\n20,positive\n")
    backfill(2)
    assert ask(LABELS) == [("10", "negative"), ("20", "positive")]
    (tmp_path / "labels/2026-03-04.csv").write_text("key,label\n20,positive\n")
    assert "no column 'ticket' for --late-id" in backfill(2, status=1).err


def test_a_later_file_is_read_as_the_earlier_ones_were(audit, corpus, label, ask, tiny_models):
    stars = tiny_models("bert", ("1 star", "2 stars", "3 stars"))
    rows = [row | {"id": float(row["id"])} for row in unlabelled(keywords.rows(4))]
    audit(corpus(rows), "--id=id", "--explainer=grad-x-activation", "--model", stars)
    label(["0,0", "1,0"])
    label(["2,1", "3,2"])
    assert ask(LABELS) == [("0.0", "1 star"), ("1.0", "1 star"), ("2.0", "2 stars"), ("3.0", "3 stars")]


def test_labels_may_be_a_column_for_each_class(four, saliency, ask, tmp_path):
    (tmp_path / "flags.csv").write_text("id,negative,positive\n0,0,1\n1,1,0\n")
    assert saliency("label", "flags.csv", "--id=id", "--no-report").status == 0
    assert ask(LABELS) == [("0", "positive"), ("1", "negative")]


@pytest.mark.slow
def test_a_fall_in_accuracy_is_heard_whichever_labels_come_last(saliency, label, ask, keyword_model, tmp_path):
    days = {day: keywords.rows(60, day) for day in (1, 2)}
    for day, rows in days.items():
        (tmp_path / f"2026-03-0{day}.jsonl").write_text("\n".join(map(json.dumps, unlabelled(rows, 100 * day))))
    right = {day: [f"{100 * day + at},{row['label']}" for at, row in enumerate(rows)] for day, rows in days.items()}
    options = "{date}.jsonl", "--model", keyword_model, "--id=id", "--explainer=grad-x-activation", "--games=0"
    options += "--trials=0", "--workers=0", "--no-report", "--alert=accuracy", "--to=2026-03-02"
    falls = "select count(*) from findings where message like 'Accuracy fell%'"
    assert saliency("backfill", *options, "--from=2026-03-01").status == 0
    label([f"{index},neutral" for index in range(200, 260)])
    assert saliency("backfill", *options, "--from=2026-03-02").status == 0
    label(right[1])
    assert ask(falls) == [(1,)]
    (tmp_path / "2026-03-03.jsonl").write_text(json.dumps({"id": 300, "text": "a good film"}))
    result = saliency("backfill", *options, "--from=2026-03-03", "--to=2026-03-03")
    assert result.status == 3 and "Window 2026-03-02, with its late labels: accuracy" in result.err
    label(right[2])
    assert ask(falls) == [(0,)]
