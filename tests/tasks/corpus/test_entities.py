"""Labelled entities, as spans, tags and CoNLL files."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from saliency_ops import InputError
from saliency_ops.flows.cli import main
from saliency_ops.tasks.corpus import entity_cells
from saliency_ops.tasks.corpus.gold import read_labels
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.settings import Reading

TAGS = ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")
TEXT = "Ada Byron left Rome"
TOKENS, BIO = TEXT.split(), ["B-PER", "I-PER", "O", "B-LOC"]
SPANS = [[0, 9, "PER"], [15, 19, "LOC"]]
DICTS = [{"start": start, "end": end, "label": name} for start, end, name in SPANS]
STUDIO = [{"start": start, "end": end, "text": TEXT[start:end], "labels": [name]} for start, end, name in SPANS]


@pytest.fixture
def read(tmp_path):
    def documents(content, name="c.jsonl", tags=TAGS, **options):
        if content is not None:
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), newline="")
        corpus = open_corpus(Reading(corpus=[str(tmp_path / name)], **options)).with_classes(["PER", "LOC"], tags)
        return [
            each.reason or (each.text, json.loads(each.label) if (each.label or "").startswith("[") else each.label)
            for each in corpus.documents()
        ]

    return documents


@pytest.mark.parametrize(
    "row",
    [
        {"text": TEXT, "label": SPANS},
        {"text": TEXT, "label": [[15, 19, "LOC"], [0, 10, "PER"], [15, 19, "LOC"]]},
        {"text": TEXT, "annotations": {"entities": SPANS}},
        {"text": TEXT, "spans": DICTS, "answer": "accept"},
        {"text": TEXT, "entities": {"start": [0, 15], "end": [9, 19], "type": ["PER", "LOC"]}},
        {"text": TEXT, "entities": [{"start_offset": a, "end_offset": b, "label": c} for a, b, c in SPANS]},
        {"text": TEXT, "label": STUDIO},
        {"data": {"text": TEXT}, "annotations": [{"result": [{"value": each} for each in STUDIO]}]},
        {"tokens": TOKENS, "ner_tags": BIO},
        {"tokens": TOKENS, "pos_tags": [1, 1, 1, 1], "ner_tags": [1, 2, 0, 3]},
        {"tokens": TOKENS, "tags": ["B-PER", "E-PER", "O", "S-LOC"]},
        {"tokens": TOKENS, "labels": ["B-PER", "L-PER", "O", "U-LOC"]},
        {"tokens": TOKENS, "ner": ["I-PER", "I-PER", "O", "LOC"]},
        {"text": TEXT, "labels": " ".join(BIO)},
        {"text": TEXT, "tokens": ["Ada", "By", "ron", "left", "Rome"], "ner_tags": [1, 2, 2, 0, 3]},
    ],
)
def test_every_form_gives_the_same_spans(read, row):
    assert read(row) == [(TEXT, SPANS)]


@pytest.mark.parametrize(
    "line",
    [
        f'"{TOKENS}","{BIO}"',
        "['Ada' 'Byron' 'left' 'Rome'],[1 2 0 3]",
        f'"{TOKENS}","{[tuple(each) for each in SPANS]}"',
    ],
)
def test_lists_are_read_as_pandas_and_numpy_write_them(read, line):
    assert read(f"tokens,ner_tags\n{line}\n", "c.csv") == [(TEXT, SPANS)]


def test_numbers_go_by_the_label_map_then_the_file_then_the_model(read, tmp_path):
    features = {"ner_tags": {"feature": {"names": ["O", "B-LOC", "I-LOC", "B-PER"], "_type": "ClassLabel"}}}
    table = pa.table({"tokens": [TOKENS], "ner_tags": [[1, 2, 0, 3]]})
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(metadata), tmp_path / "c.parquet")
    assert read(None, "c.parquet") == [(TEXT, [[0, 9, "LOC"], [15, 19, "PER"]])]
    assert read(None, "c.parquet", label_map=["2=B-PER", "3="]) == [(TEXT, [[0, 3, "LOC"], [4, 9, "PER"]])]


@pytest.mark.parametrize(
    ("text", "cell", "expected"),
    [
        (TEXT, [], []),
        (TEXT, None, None),
        (TEXT, [-1] * 4, None),
        ("😀 Rome", [{"start": 3, "end": 7, "text": "Rome", "labels": ["LOC"]}], [[2, 6, "LOC"]]),
        (TEXT, [{"start": 3, "end": 7, "text": "Rome", "labels": ["LOC"]}], entity_cells.OTHER_TEXT),
        (TEXT, [[15, 25, "LOC"]], entity_cells.OUTSIDE_TEXT),
        (TEXT, BIO[:3], entity_cells.MISCOUNTED),
        (TEXT, [0, 0, 0, 7], entity_cells.UNKNOWN_INDEX),
        (TEXT, [[0, 3]], entity_cells.NO_FORM),
    ],
)
def test_a_cell_with_no_entity_differs_from_no_label_and_from_a_fault(read, text, cell, expected):
    assert read({"text": text, "gold": cell}, label=["gold"]) == [(text, expected)]


def test_a_classifier_of_texts_takes_no_tags_for_labels(read):
    assert read({"tokens": TOKENS, "ner_tags": BIO}, tags=()) == [(TEXT, None)]


@pytest.mark.parametrize("name", ["c.conll", "c.txt"])
@pytest.mark.parametrize(
    ("start", "line"),
    [
        ("", "{token}\t{tag}\n"),
        ("-DOCSTART- -X- -X- O\n\n", "{token} NNP B-NP {tag}\n"),
        ("\ufeff# id 7\tdomain=en\r\n", "{token} _ _ {tag}\r\n"),
        ("", "{number}\t{token}\t{tag}\n"),
        ("word\ttag\n", "{token}\t{tag}\t\n"),
        ("#\thttp://example.org\t[2009]\n", "{number}\t{token}\t{tag}\tO\n"),
        ("# text = O dear\n", "{number}\t{token}\t{tag}\t-\tstephen\n"),
        ("", "{tag}\t{token}\n"),
    ],
)
def test_conll_files(read, name, start, line):
    sentences = [zip(TOKENS, BIO, strict=True), [("#", "O"), ("Rome", "B-LOC"), ('"', "O")]]
    blocks = ["".join(line.format(number=n, token=a, tag=b) for n, (a, b) in enumerate(each)) for each in sentences]
    assert read(start + "\t\n\n".join(blocks), name) == [(TEXT, SPANS), ('# Rome "', [[2, 6, "LOC"]])]


def test_a_conll_sentence_with_a_missing_tag_is_skipped_with_its_line(read):
    assert read("Rome B-LOC\nfell O\n\nAda B-PER\nleft\n", "c.conll") == [
        ("Rome fell", [[0, 4, "LOC"]]),
        "a line of it has a token and no tag (c.conll, line 4)",
    ]


def test_classes_that_the_model_lacks_are_left_out_and_labels_of_no_use_refused():
    def labels(counts, given=None):
        return read_labels(counts, "token-classification", ["PER", "LOC"], given or {}, is_guessed=False)

    found, (notice,) = labels({"per": 2, "GPE": 1, "DATE": 1, "": 3}, {"GPE": "LOC"})
    assert found.classes == {"per": "PER", "GPE": "LOC"} and "'DATE'" in notice
    with pytest.raises(InputError, match="none of the model's classes"):
        labels({"DATE": 1})
    with pytest.raises(InputError, match="'PERSON' are none of the model's classes"):
        labels({"PERSON": 2, "LOC": 1})
    with pytest.raises(InputError, match="4 rows do not have one tag for each token"):
        labels({entity_cells.MISCOUNTED: 4})


def test_inspect_shows_the_entities(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("saliency_ops.flows.cli.interrupt_on_signals", lambda: None)
    rows = [{"tokens": TOKENS, "ner_tags": tags} for tags in (BIO, BIO, BIO[:2])]
    (path := tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert main(["inspect", str(path)]) == 0
    out = capsys.readouterr().out
    assert "Entities: PER (2), LOC (2)" in out and "PER: Ada Byron, LOC: Rome" in out
    assert "In 1 row, such as c.jsonl:3, the labels do not have one tag for each token" in out
