import pytest
from pytest import approx

from saliency_ops import connect
from support.stores import document, write_run


def write(root, run_id, trials, **options):
    """Of 200 documents of class a, 100 were cut. A trial is a label, a whole prediction and a control."""
    labels = [None if each[0] == "?" else each[0] for each in trials] + [None] * (200 - len(trials))
    documents = [document("good", "a", [1], label) | {"is_truncated": row < 100} for row, label in enumerate(labels)]
    rows = [
        {"row_index": row, "whole_predicted": whole, "whole_classes": [whole], "control_predicted": control}
        for row, (_, whole, control) in enumerate(trials)
    ]
    write_run(root, documents, run_id=run_id, tables={"rereadings": rows}, **options)


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    write(root, "mends", ["aba"] + ["bba"] * 19 + ["aaa"] * 30)
    write(root, "breaks", ["aba"] * 20 + ["aaa"] * 30)
    write(root, "unlabelled", ["?ba"] * 10 + ["?aa"] * 40, settings={"max_length": 512})
    write(root, "merging", ["?bb"] * 10 + ["?ba"] * 10 + ["?ab"] * 8 + ["?aa"] * 22)
    write(root, "untried", [])
    return connect(write_run(root, [document("good", "a", [1])], run_id="short"))


def test_changes_count_only_beyond_those_of_merging_and_labels_set_the_severity(views):
    found = {row["run_id"]: row for row in views.sql("from _truncation_findings").to_arrow_table().to_pylist()}
    severities = {run_id: row["severity"] for run_id, row in found.items()}
    assert severities == {"mends": "high", "breaks": "low", "unlabelled": "medium"}
    mends = found["mends"]
    assert mends["message"] == (
        "100 of 200 texts are cut at 512 tokens, and reading the rest changes 40% of the 50 that were tried."
        " Their accuracy is 62% when cut and 98% when whole."
    )
    assert (mends["impact"], mends["doc_count"], mends["examples"]) == (approx(0.2), 100, [1, 2, 3, 4, 5])
    assert len(views.sql(mends["command"].split('"')[1]).fetchall()) == 20
    assert "--long windows" in mends["advice"] and "--max-length" not in mends["advice"]
    assert "--max-length" in found["unlabelled"]["advice"] and "can stay" in found["breaks"]["advice"]


def test_the_check_says_what_was_tested_or_why_not(views):
    checks = {run_id: rest for run_id, *rest in views.sql("select * exclude (kind) from _truncation_checks").fetchall()}
    assert checks["mends"][:2] == [50, approx(8 / 50)]  # 2 ** -8 is the first power below 0.01 / 2
    assert checks["merging"][1] > checks["mends"][1]
    assert checks["short"] == [0, None, "no text was cut"] and checks["untried"][:2] == [0, None]
