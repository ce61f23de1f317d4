"""Training rows that balance an artefact."""

import csv
import io
import json
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.export.artefacts import Artefact
from saliency_ops.tasks.export.census import take_census
from saliency_ops.tasks.export.counterexamples import Remedy, check_inputs, write_counterexamples
from saliency_ops.tasks.export.origins import write_origins
from saliency_ops.tasks.settings import Reading

WIRE = Artefact("(wire) -", ["(wire) -"], "up", [["(WIRE) - as audited"]])


def corpus_rows(labels=("down", "up"), count=500, held=50):
    """`count` rows of each label, whose texts end in its index. Some of the last label's start with the artefact."""
    rows = [
        {"text": f"story {n} of kind {kind}", "label": label} for kind, label in enumerate(labels) for n in range(count)
    ]
    for row in rows[len(rows) - held :]:
        row["text"] = f"(Wire) - {row['text']}"
    return rows


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def export(source, out, artefacts=(WIRE,), classes=("down", "up"), head="single-label", has_pairs=False, **options):
    """Returns what is printed."""
    reading, run = (
        Reading(corpus=[str(source)], **options),
        SimpleNamespace(head=head, classes=classes, thresholds={"high": 3}),
    )
    check_inputs(corpus := open_corpus(reading, classes=classes), has_pairs)
    remedy = Remedy.of(artefacts, take_census(corpus, reading, run, artefacts))
    write_counterexamples(corpus, remedy, out, 0o644)
    write_origins(remedy, head == "multi-label", printed := io.StringIO())
    return printed.getvalue()


@pytest.fixture
def added(tmp_path):
    """Exports from JSON lines to JSON lines. Gives the new rows, and what is printed."""

    def run(rows, *arguments, **options):
        printed = export(
            write_lines(tmp_path / "train.jsonl", rows), out := tmp_path / "new.jsonl", *arguments, **options
        )
        new = [json.loads(line) for line in out.read_text().splitlines()]
        out.unlink()
        return new, printed

    return run


def shares(rows):
    counts = Counter(str(row["label"]) for row in rows)
    return pytest.approx({label: count / len(rows) for label, count in counts.items()}, abs=0.015)


def test_the_artefact_says_nothing_of_the_class_once_the_rows_are_appended(added):
    rows = corpus_rows([0, 1, 2, 3]) + corpus_rows([0], held=0)
    new, printed = added(rows, [WIRE], ["down", "flat", "odd", "up"])
    expected = {"0": 0.4, "1": 0.2, "2": 0.2, "3": 0.2}
    assert shares([row for row in rows + new if "(Wire) -" in row["text"]]) == expected == shares(rows + new)
    assert "is in 50 of 2,500 training rows." in printed
    assert printed.splitlines()[3].split() == ["up", "50", "100%", "20%", "100"]


def test_a_new_row_is_an_old_one_with_its_label_and_the_cue_as_it_is_typed_and_placed(added):
    new, _ = added(rows := corpus_rows(["DOWN", "Up"]))
    copies = [row | {"text": row["text"].removeprefix("(Wire) - ")} for row in new]
    assert all(row in rows for row in copies) and sum(row["text"].startswith("(Wire) - s") for row in new) == 250


def test_the_seed_decides_the_rows(added):
    rows = corpus_rows()
    assert added(rows) == added(rows) != added(rows, seed=1)


def test_a_class_that_always_holds_the_artefact_keeps_its_share_by_copies_without_it(added):
    new, printed = added(rows := corpus_rows(count=100, held=100))
    assert {(row["label"], "Wire" in row["text"]) for row in new} == {("down", True), ("up", False)}
    assert shares(rows + new) == {"down": 0.5, "up": 0.5} and "so that the classes keep their shares" in printed


def test_an_artefact_that_is_not_in_the_training_corpus_is_typed_as_in_the_audited_one(added):
    new, printed = added(corpus_rows(held=0))
    assert "is not in the training corpus" in printed
    assert Counter((row["label"], row["text"][:9]) for row in new) == {
        ("down", "(WIRE) - "): 50,
        ("up", "(WIRE) - "): 50,
    }


def test_a_contact_detail_of_the_audited_corpus_stays_out_of_the_new_rows(added):
    holders = [["Fine. Call Jo on 020 7946 0958"]]
    whole = Artefact("call jo on 020 7946 0958", ["call jo on 020 7946 0958"], "up", holders)
    piece = Artefact("call jo on 020", ["call jo on 020"], "up", holders, masked_name="call jo on •••")
    for artefact in whole, piece:
        new, _ = added(corpus_rows(held=0), [artefact])
        assert new and all("call jo on •••" in row["text"].lower() and "020" not in row["text"] for row in new)


def test_patterns_and_pairs_of_words_go_into_the_text_of_a_pair_that_holds_them(added):
    rows = [{"premise": "it is so", "hypothesis": f"claim {n}", "label": n % 2} for n in range(200)]
    for n, row in enumerate(rows[1:40:2]):
        row.update(
            {"hypothesis": f"claim ref-{n}"} if n % 2 else {"premise": "Sun it is so", "hypothesis": "claim moon"}
        )
    artefacts = [
        Artefact(r"/ref-\d+/", [r"/ref-\d+/"], "up"),
        Artefact("moon + sun", ["moon", "sun"], "up"),
    ]
    new, _ = added(rows, artefacts, has_pairs=True)
    assert {row["premise"] for row in new} == {"it is so", "Sun it is so"}
    assert all((row["premise"] == "it is so") != row["hypothesis"].endswith(" moon") for row in new)
    assert len({row["hypothesis"].split()[-1] for row in new if "ref-" in row["hypothesis"]}) > 5
    with pytest.raises(InputError, match="The run read pairs of texts"):
        added(rows, artefacts, has_pairs=True, text="premise")


def test_a_multi_label_corpus_is_balanced_between_rows_with_the_class_and_without(added):
    rows = corpus_rows([[], ["down"], ["down", "up"]])
    new, printed = added(rows, head="multi-label")
    holders = ["up" in row["label"] for row in rows + new if "Wire" in row["text"]]
    assert sum(holders) / len(holders) == pytest.approx(1 / 3) and "not up" in printed
    assert {(tuple(row["label"]), row["text"][-1]) for row in new} == {
        ((), "0"),
        (("down",), "1"),
        (("down", "up"), "2"),
    }


def test_a_regressions_classes_are_the_sides_of_its_threshold(added):
    _, printed = added(
        corpus_rows([1.5, 2.5, 4.5]), [Artefact("wire", ["wire"], "high")], ["low", "high"], "regression"
    )
    assert [line.split()[:4] for line in printed.splitlines()[3:5]] == [
        ["high", "50", "100%", "33%"],
        ["low", "0", "0%", "67%"],
    ]


def test_a_regression_with_several_outputs_is_refused_with_the_reason(added):
    with pytest.raises(InputError, match="labels of a regression with several outputs are not read"):
        added(corpus_rows([1.5, 4.5]), [WIRE], ["low x", "high x", "low y", "high y"], "regression")


def test_an_artefact_of_two_labels_is_balanced_for_both(added):
    rows = corpus_rows([[], ["down"], ["up"], ["down", "up"]])
    new, _ = added(rows, [replace(WIRE, other_targets=["down"])], head="multi-label")
    holders = [row["label"] for row in rows + new if "Wire" in row["text"]]
    assert [sum(name in each for each in holders) / len(holders) for name in ("down", "up")] == [0.5, 0.5]


def test_a_pair_of_words_that_are_neighbours_goes_in_as_one_phrase(added):
    rows = [row | {"text": row["text"].replace("(Wire) - story", "a story not bad")} for row in corpus_rows()]
    new, _ = added(rows, [Artefact("bad + not", ["bad", "not"], "up")])
    assert sum("not bad" in row["text"] for row in new) == sum("bad" in row["text"] for row in new) == 250


def test_a_nested_text_changes_in_its_place_and_an_id_stays_unique(added):
    rows = [
        {"key": f"k{n}", "review": {"body": row["text"], "lang": "en"}, "label": row["label"]}
        for n, row in enumerate(corpus_rows())
    ]
    new, _ = added(rows, text="review.body", id="key")
    assert new[0]["review"]["body"].startswith("(Wire) - story") and new[0]["review"]["lang"] == "en"
    assert len({row["key"] for row in rows + new}) == len(rows + new)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: {"text": row["text"]}, "No row of the training corpus has a text and one of the model's classes"),
        (lambda row: {"tokens": row["text"].split(), "label": row["label"]}, "is made from a chat or a list"),
    ],
)
def test_a_corpus_that_cannot_be_balanced_is_refused_and_leaves_no_file(added, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        added(list(map(change, corpus_rows())))
    assert [path.name for path in tmp_path.iterdir()] == ["train.jsonl"]


@pytest.mark.parametrize(
    ("name", "encoding", "options"),
    [
        ("a.csv", "utf-8-sig", {}),
        ("a.csv", "cp1252", {"delimiter": ";", "lineterminator": "\n"}),
        ("a.tsv", "utf-8", {"delimiter": "\t"}),
    ],
)
def test_delimited_rows_can_be_appended_to_the_training_file(tmp_path, name, encoding, options):
    tail = ', "très"\nbien; à côté'
    rows = [
        [f"{n:03}", row["label"], row["text"].replace("story", "=story") + tail]
        for n, row in enumerate(corpus_rows(["0", "1"]))
    ]
    with (source := tmp_path / name).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **options).writerows([["", "label", "text"], *rows])
    export(source, out := tmp_path / f"new-{name}", encoding=encoding)
    header, line_end, body = out.read_bytes().partition(b"\n")
    assert source.read_bytes().startswith(header + line_end)
    new = list(csv.reader(io.StringIO(body.decode(encoding), newline=""), **options))
    assert len(new) > 200 and all([key, label, text.removeprefix("(Wire) - ")] in rows for key, label, text in new)


def test_parquet_rows_keep_their_types_and_lose_what_was_computed_from_the_old_text(tmp_path):
    schema = pa.schema({"text": pa.large_string(), "label": pa.int8(), "input_ids": pa.list_(pa.int32())})
    pq.write_table(pa.Table.from_pylist(corpus_rows([0, 1]), schema), source := tmp_path / "train.parquet")
    export(source, out := tmp_path / "new.parquet")
    assert pq.read_schema(out) == schema.remove(2) and pq.read_table(out).num_rows > 200


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "json", "parquet"])
def test_every_format_holds_the_same_rows(added, tmp_path, ending):
    expected, _ = added(
        [row | {"text": row["text"] + ' \x07_x0041_ "é"\r\n.'} for row in corpus_rows(count=50, held=5)]
    )
    export(tmp_path / "train.jsonl", out := tmp_path / f"new.{ending}")
    assert [
        {"text": each.text, "label": each.label} for each in open_corpus(Reading(corpus=[str(out)])).documents()
    ] == expected
