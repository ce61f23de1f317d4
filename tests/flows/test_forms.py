"""However a corpus is saved, an audit stores what it stores for the clean twin."""

import csv
import io
import json
from argparse import ArgumentParser

import datasets
import pytest

from saliency_ops.flows.commands.audit import configure
from saliency_ops.flows.launch import check
from saliency_ops.flows.options import read_settings
from saliency_ops.tasks.audit.intake import take_in
from saliency_ops.tasks.runtime import Notices
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.parts import read_rows
from support import tiny
from support.forms import BROKEN_ROWS, ROWS, forms, lines, save, table
from support.plain import Plain

FORMS = forms(BROKEN_ROWS)


@pytest.fixture
def stored(audit, ask, tmp_path):
    def run(*arguments):
        store = tmp_path / f"store-{len(list(tmp_path.glob('store-*')))}"
        audit(*arguments, f"--store={store}", "--explainer=gradcam:layer=0", "--shard-size=40", "--idf=corpus")
        return (
            ask("select doc_id, text, label, predicted, logits, status from documents order by row_index", store),
            ask(
                "select row_index, token, char_start, char_end, score from token_scores order by row_index, position",
                store,
            ),
        )

    return run


@pytest.fixture(scope="module")
def twins():
    return {}


@pytest.fixture
def twin(stored, twins, tmp_path):
    def of(rows):
        if id(rows) not in twins:
            documents, _ = twins[id(rows)] = stored(save(tmp_path / "twin", {"a.jsonl": lines(rows)}), "--id=id")
            names = dict(enumerate(tiny.CLASSES))
            assert [each[:3] for each in documents] == [
                (row["id"], row["text"], names.get(row["label"])) for row in rows
            ]
        return twins[id(rows)]

    return of


@pytest.mark.parametrize("name", FORMS)
def test_a_form_is_planned_with_the_rows_and_classes_that_were_saved(tmp_path, tiny_model, name):
    """The stages read nothing of a corpus but what the plan lists."""
    files, options = FORMS[name]
    configure(parser := ArgumentParser())
    arguments = [save(tmp_path / "corpus", files), "--model", tiny_model, "--explainer=gradcam", "--id=id", *options]
    settings = read_settings(parser.parse_args(list(map(str, arguments))), AuditSettings).settled()
    plan = take_in(store := Store.at(settings.store), settings, check(settings, (), Notices())[0], 1, Notices()).plan
    assert [
        (row["doc_id"], row["text"], row["reason"], plan.labels.classes.get(row["label"]))
        for row in read_rows(store, plan.parts, range(plan.row_count))
    ] == [(row["id"], row["text"], None, dict(enumerate(tiny.CLASSES)).get(row["label"])) for row in BROKEN_ROWS]


def test_a_form_of_several_files_gives_the_documents_and_scores_of_its_twin(stored, twin, tmp_path):
    files, options = FORMS["Hive"]
    assert stored(save(tmp_path / "corpus", files), "--id=id", *options) == twin(BROKEN_ROWS)


@pytest.mark.parametrize("form", ["lines", "files"])
def test_plain_text_gives_the_texts_and_scores_of_its_twin(stored, twin, tmp_path, form):
    files = {f"{index:02}.txt": row["text"] + "\n" for index, row in enumerate(ROWS)}
    save(tmp_path, {"lines.txt": "\r\n".join(row["text"] for row in ROWS)}), save(tmp_path / "files", files)
    documents, scores = stored("lines.txt" if form == "lines" else "files")
    assert ([each[1] for each in documents], scores) == ([row["text"] for row in ROWS], twin(ROWS)[1])


def test_a_data_set_gives_its_twin_by_its_own_class_names(stored, twin, tmp_path):
    """Its indexes run the other way than the model's."""
    names = list(reversed(tiny.CLASSES))
    rows = [row | {"label": -1 if row["label"] is None else len(names) - 1 - row["label"]} for row in ROWS]
    saved = datasets.Dataset.from_list(rows).cast_column("label", datasets.ClassLabel(names=names))
    datasets.DatasetDict(train=saved.select([0]), test=saved).save_to_disk(tmp_path / "saved")
    assert stored("saved", "--split=test", "--id=id") == twin(ROWS)
    card = {
        "configs": [
            {"config_name": "default", "data_files": [{"split": each, "path": f"{each}.csv"} for each in ("a", "b")]}
        ],
        "dataset_info": {
            "features": [
                *({"name": each, "dtype": "string"} for each in ("id", "text")),
                {"name": "label", "dtype": {"class_label": {"names": names}}},
            ]
        },
    }
    save(
        tmp_path / "clone",
        {"README.md": f"---\n{json.dumps(card)}\n---\n", "a.csv": table(rows[:1]), "b.csv": table(rows)},
    )
    assert stored("clone", "--split=b", "--id=id") == twin(ROWS)


@pytest.mark.slow
def test_labels_that_look_swapped_get_the_options_that_mend_them(audit, corpus, tmp_path):
    folder = tiny.build(tmp_path / "three", classes=("a", "b", "c"))
    plain = Plain.load(folder)
    by_class = {int(plain.logits(text).argmax()): text for text in tiny.reviews()}
    assert len(by_class) == 3
    name = corpus([{"text": text, "label": 2 - index} for index, text in by_class.items()] * 10)
    options, flags = ("--model", folder, "--explainer=gradcam"), ["--label-map=0=c", "--label-map=2=a"]
    assert f"accuracy would be 1.000 with {' '.join(flags)}\n" in audit(name, *options, summary=True).out
    mended = audit(name, *options, *flags, summary=True).out
    assert "Accuracy is 1.000" in mended and "look swapped" not in mended


@pytest.mark.slow
def test_names_and_texts_stay_text_in_sql_the_terminal_and_csv(audit, saliency, tmp_path):
    classes, column, store = ('it\'s "bad"', "=good'); --\x1b[2J"), 'who\'s "there"', "o'clock; [a]*"
    folder = tiny.build(tmp_path / "model's", classes=classes)
    rows = [{"text": f"@{text}\x1b]0;x\x07", column: "=1+1", "label": classes[1]} for text in tiny.reviews()[:12]]
    save(tmp_path, {"a'b\x1b.jsonl": lines(rows)})
    where = '--where="who\'s ""there""" = \'=1+1\''
    result = audit(
        "a'b\x1b.jsonl", "--model", folder, "--keep", column, where, "--store", store, "--games=2", summary=True
    )
    assert "12 of 12 rows explained" in result.out and "\x1b" not in result.out + result.err
    query = "select text, label, meta['who''s \"there\"'] as kept from documents order by row_index limit 1"
    shown = {
        form: saliency("query", query, "--store", store, "--format", form).out for form in ("table", "csv", "json")
    }
    assert json.loads(shown["json"]) == [{"text": rows[0]["text"], "label": classes[1], "kept": "=1+1"}]
    assert list(csv.reader(io.StringIO(shown["csv"])))[1] == [
        f"'{each}" for each in (rows[0]["text"], classes[1], "=1+1")
    ]
    assert "\x1b" not in shown["table"] + saliency("inspect", "a'b\x1b.jsonl").out


def test_several_labels_are_never_read_with_a_softmax_unasked(audit, saliency, ask, tmp_path):
    folder = tiny.build(tmp_path / "tags", classes=("rude", "threat", "insult"))
    save(tmp_path, {"a.csv": "text,rude,threat,insult\na dull film,1,0,1\na good film,0,0,0\n"})
    refused = saliency("audit", "a.csv", "--model", folder, "--workers=0")
    assert refused.status == 2 and "Pass --head multi-label" in refused.err
    audit("a.csv", "--model", folder, "--head=multi-label", "--store=own", "--explainer=gradcam")
    labels = ask("select label from documents order by row_index", tmp_path / "own")
    assert labels == [("rude, insult",), ("",)]


def test_a_one_in_a_column_named_after_a_class_means_that_class(audit, ask, tmp_path):
    first, second = tiny.CLASSES
    save(tmp_path, {"a.csv": f"text,{first}\na dull film,1\na good film,0\n"})
    audit("a.csv", "--label", first, "--explainer=gradcam")
    assert ask("select label from documents order by row_index") == [(first,), (second,)]
