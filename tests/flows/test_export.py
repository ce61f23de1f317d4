"""`saliency export`, on stores that are filled by hand."""

import csv
import json

import pytest
from openpyxl import load_workbook

from saliency_ops.flows.cli import main
from support.labelled import cue_tables, row, write_runs
from support.stores import document, write_run

TEXTS = ["=1+1", "#N/A", 'é "so",\nso \x07']


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    doubtful = [
        row("a", [index / 8, 1 - index / 8], text=text, doc_id=f"00{index}") for index, text in enumerate(TEXTS)
    ]
    runs = {"doubts": [row("a", [0.9, 0.1], text="fine"), *reversed(doubtful)], "unlabelled": [row(None, [0.9, 0.1])]}
    return write_runs(tmp_path_factory.mktemp("store"), runs)


@pytest.fixture
def export(store, tmp_path, monkeypatch, capsys):
    """Gives the exit status, and all that is printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("saliency_ops.flows.cli.interrupt_on_signals", lambda: None)
    return lambda typed, store=store: (
        main(["export", *typed.split(), f"--store={store}"]),
        "".join(capsys.readouterr()),
    )


def test_a_sheet_lists_the_most_doubtful_label_first_with_its_words(export, tmp_path):
    documents = [document("the good film", "a", [0, 1, 0], "a"), document("the bad news", "b", [0, 2, 1], "a")]
    status, printed = export("label-issues --out sheet.jsonl", write_run(tmp_path / "store", documents))
    assert status == 0 and "Wrote 1 doubtful label to sheet.jsonl." in printed
    assert json.loads((tmp_path / "sheet.jsonl").read_text()) == {
        "rank": 1, "doc_id": "d1", "label": "a", "suggested": "b", "corrected": None, "score": 0.75,
        "words": "bad, news", "text": "the bad news", "row_index": 1,
    }  # fmt: skip


def test_text_stays_text_in_a_workbook(export, tmp_path):
    assert export("label-issues --out sheet.xlsx --run dou")[0] == 0
    columns = {cells[0].value: cells[1:] for cells in load_workbook(tmp_path / "sheet.xlsx").active.iter_cols()}
    assert [(cell.value, cell.data_type) for cell in columns["text"][:2]] == [("=1+1", "s"), ("#N/A", "s")]
    assert [cell.value for cell in columns["doc_id"]] == ["000", "001", "002"]
    assert [cell.value for cell in columns["score"]] == [1, 0.875, 0.75]


def test_no_text_is_a_formula_in_a_csv_sheet(export, tmp_path):
    assert export("label-issues --out sheet.csv --run doubts")[0] == 0
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [each["text"] for each in csv.DictReader(file)] == ["'=1+1", *TEXTS[1:]]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("label-issues --out sheet.xls", "ends in one of .csv, .xlsx"),
        ("label-issues --out train.csv", "never replaces a file"),
        ("counterexamples train.csv --out ./train.csv", "never replaces a file"),
        ("label-issues --out train.csv/new.csv", "cannot be written"),
        ("label-issues train.csv --out new.csv", "takes no corpus"),
        ("counterexamples --out new.csv", "Name the corpus that the model was trained on"),
        ("label-issues --out new.csv --run unlabelled", "no labels"),
        ("label-issues --out new.csv --run other", "has no run 'other'"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(export, tmp_path, typed, message):
    (tmp_path / "train.csv").write_text("text\nkept\n")
    status, printed = export(typed)
    assert status == 2 and message in printed
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"train.csv": "text\nkept\n"}


def test_counterexamples_balance_the_runs_artefacts_and_no_other_cue(export, tmp_path):
    """A word that repeats a phrase needs no rows of its own. A suspect that no text holds is put in as it was typed."""
    documents = [row("b", [0.1, 0.9], text="(Wire) fine")] * 5 + [row("a", [0.9, 0.1], text="dull")] * 40
    cues = [("(wire)", range(5), True), ("wire", range(5), True), ("fine", range(5), False), ("[ad]", [], True)]
    store = write_runs(tmp_path / "store", {"run": documents}, **cue_tables(*cues))
    (tmp_path / "train.csv").write_text("body,y\n" + "so dull,0\n" * 500 + "so fine,1\n" * 450 + "(WIRE) fine,1\n" * 50)
    status, printed = export("counterexamples train.csv --label y --out new.csv", store)
    assert status == 0 and "“(wire)”, which the model reads as b, is in 50 of 1,000 training rows." in printed
    assert "“[ad]”, which the model reads as b, is not in the training corpus." in printed
    header, *lines = (tmp_path / "new.csv").read_text().splitlines()
    assert header == "body,y" and f"Wrote {len(lines)} rows" in printed
    assert (lines.count("(WIRE) so dull,0"), lines.count("(WIRE) so fine,1")) == (150, 100)
    assert sum("[AD]" in line for line in lines) == 100 and printed.count("which the model reads") == 2


def test_a_run_with_no_artefact_says_so_and_writes_nothing(export, tmp_path):
    status, printed = export("counterexamples train.csv --out new.csv")
    assert status == 0 and "has no artefact" in printed and not list(tmp_path.iterdir())
