"""`audit` from Python, in this process. test_python_hosts.py has it on Ray and Prefect."""

import os
import pickle
import subprocess
import sys
import tempfile
from copy import deepcopy
from pathlib import Path

import datasets
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from bs4 import BeautifulSoup
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import saliency_ops
from saliency_ops import InputError
from saliency_ops.flows.python.models import held_model
from saliency_ops.flows.python.options import paths_in, read_options
from saliency_ops.flows.python.rows import held_rows
from saliency_ops.tasks.corpus.reading import open_corpus
from support import adapters, architectures, tiny

TEXTS = list(tiny.reviews()[:4])


@pytest.fixture
def audit(orchestration, tiny_model):
    """With the tiny model, and without Ray or a Prefect server."""

    def call(corpus, summary=False, **options):
        cheaply = {"model": tiny_model, "workers": 0, "precision": "fp32", "games": 0, "trials": 0, "idf": "corpus"}
        cheaply |= {"explainer": "gradcam:layer=1", "no_report": True}
        with orchestration.plain_calls(), pytest.MonkeyPatch.context() as changes:
            if not summary:
                changes.setattr("saliency_ops.flows.audit.write_summary", lambda *_: None)
            return saliency_ops.audit(corpus, **cheaply | options)

    return call


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("saliency_ops.tasks.runtime.janitor.tempfile", _InFolder(folder))
    return folder


class _InFolder:
    def __init__(self, folder):
        self.mkdtemp = lambda prefix, dir: tempfile.mkdtemp(prefix=prefix, dir=dir or folder)


@pytest.fixture
def read(tmp_path):
    """The documents of rows in memory, as an audit would stage them."""

    def documents(rows, **options):
        with held_rows(rows, read_options(options, None, "model", None, True)) as settings:
            return list(open_corpus(settings).documents())

    return documents


@pytest.mark.slow
def test_a_frame_is_audited_once_and_leaves_no_copy(audit, ask, capsys, temporary, tiny_model):
    frame = pd.DataFrame({"review": [*TEXTS, np.nan], "stars": pd.array([0, 1, None, 1, 0], "Int64")})
    before, variables = frame.copy(), dict(os.environ)
    run = audit(frame, text="review", label="stars", store=Path("saliency-store"))
    rows = run.sql("select label, predicted, status from documents order by row_index").fetchall()
    module, tokenizer = (
        each.from_pretrained(tiny_model) for each in (AutoModelForSequenceClassification, AutoTokenizer)
    )
    predicted = [tiny.CLASSES[module(**tokenizer(text, return_tensors="pt")).logits.argmax()] for text in TEXTS]
    assert rows[:4] == list(zip(["negative", "positive", None, "positive"], predicted, ["ok"] * 4, strict=True))
    assert rows[4][2] == "skipped" and frame.equals(before) and list(temporary.iterdir()) == []
    assert os.environ.keys() - variables.keys() <= {
        "TORCHINDUCTOR_CACHE_DIR",
        "KMP_DUPLICATE_LIB_OK",
        "KMP_INIT_AT_FORK",
    }
    assert "saliency-held" not in str(ask("from runs") + ask("from documents")) + capsys.readouterr().err

    again = audit(frame.assign(unread=1.5), text="review", label="stars")
    assert again.run_id == run.run_id and "Nothing to do" in capsys.readouterr().err

    other = audit(frame.assign(review=frame["review"] + "!"), text="review", label="stars")
    assert ask("select count(distinct run_id), count(distinct doc_id) from documents") == [(2, 10)]
    assert other.sql("select distinct run_id from documents").fetchall() == [(other.run_id,)]
    mine = pd.DataFrame({"row_index": [1], "note": ["mine"]})  # noqa: F841 (the query names it)
    joined = pickle.loads(pickle.dumps(run)).sql("select text, note from documents join mine using (row_index)")
    assert joined.fetchall() == [(TEXTS[1], "mine")]


@pytest.mark.slow
def test_the_run_shows_its_verdict_and_alerts_and_follows_an_erasure(audit, saliency):
    name = "<b>ann@example.com</b>"
    rows = [{"key": f"k{place}", "text": text} for place, text in enumerate([*TEXTS, None, None])]
    with pytest.warns(UserWarning, match="skipped-rows: ") as caught:
        run = audit(rows, summary=True, id="key", alert="skipped-rows", no_report=False)
    assert caught[-1].filename == __file__ and run.alerts[0].startswith("skipped-rows: ")
    assert repr(run).splitlines() == [
        f"Run {run.run_id}: Not tested for problems",
        f"  Alert {run.alerts[0]}",
        f"  Report: {Path('saliency-store').resolve()}/runs/{run.run_id}/report.html",
    ]
    assert Path(run.report).is_file() and "4 of 6 rows explained" in str(run) and run.findings.fetchall() == []

    hostile = saliency_ops.AuditRun(run.run_id, run.store, run.report, [name])
    page = BeautifulSoup(hostile._repr_html_(), "html.parser")
    assert page.h3.text == "Not tested for problems" and "4 of 6 documents explained" in page.text
    assert "Alert <b>" in page.text and "ann@example.com" not in page.text

    assert len(run.sql("from documents")) == 6
    Path("ids.txt").write_text("k0\n")
    assert saliency("forget", "--ids=ids.txt").status == 0
    assert len(run.sql("from documents")) == 5


def test_a_data_set_keeps_its_order_and_the_names_of_its_classes(audit):
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=tiny.CLASSES[::-1]))
    rows = datasets.Dataset.from_dict({"text": TEXTS, "label": [0, 0, 1, 1]}, features).select([3, 0])
    run = audit(datasets.DatasetDict(train=rows.select([0]), test=rows.with_format("torch")), split="test")
    found = run.sql("select text, label from documents order by row_index").fetchall()
    assert found == [(TEXTS[3], "negative"), (TEXTS[0], "positive")]


@pytest.mark.slow
def test_a_loaded_model_is_left_as_it_was_and_is_the_same_model_the_next_time(audit, tiny_model, temporary, capsys):
    module = AutoModelForSequenceClassification.from_pretrained(tiny_model, dtype=torch.float64).train()
    tokenizer, weights = AutoTokenizer.from_pretrained(tiny_model), deepcopy(module.state_dict())
    options = {"explainer": "decoded-gradcam:layer=1"}  # its base is found through the model's card
    run = audit(TEXTS, model=module, tokenizer=tokenizer, **options)
    assert module.training and module.dtype == torch.float64 and list(temporary.iterdir()) == []
    assert all(torch.equal(weight, weights[name]) for name, weight in module.state_dict().items())
    ((name,),) = run.sql("select model from runs").fetchall()
    assert name.startswith(f"{tiny_model} (loaded ")

    tokenizer(TEXTS, truncation=True, max_length=5, padding=True)
    assert audit(TEXTS, model=module, tokenizer=tokenizer, **options).run_id == run.run_id
    assert "Nothing to do" in capsys.readouterr().err

    scores = "select score from token_scores order by row_index, position"
    named = audit(TEXTS, tokenizer=tokenizer, store="named", **options)
    assert run.sql(scores).fetchall() == named.sql(scores).fetchall()


def saved(model, tokenizer=None):
    return held_model(model, tokenizer, read_options({}, None, model, tokenizer, True))


def test_a_peft_model_is_saved_merged_and_stays_unmerged(tiny_model):
    adapted, inputs = adapters.lora(tiny_model.with_name("base")), {"input_ids": torch.tensor([[2, 50, 60, 3]])}
    names = list(adapted.state_dict())
    with saved(adapted) as settings:
        copy = AutoModelForSequenceClassification.from_pretrained(settings.source().folder)
        assert torch.allclose(copy(**inputs).logits, adapted(**inputs).logits, atol=1e-4)
    assert list(adapted.state_dict()) == names
    with torch.no_grad():
        adapted.base_model.model.bert.pooler.dense.bias += 1
    with saved(adapted) as trained:
        assert trained.model != settings.model


def test_a_model_that_its_files_do_not_describe_is_refused(tiny_model):
    module = AutoModelForSequenceClassification.from_pretrained(tiny_model)
    module.classifier.register_forward_hook(lambda _, __, logits: logits / 2)
    with pytest.raises(InputError, match="predicts otherwise once it is saved"), saved(module):
        pass


@pytest.mark.parametrize("name", ["ViT", "BERT, question answering"])
def test_other_kinds_of_model_can_come_loaded(name, tmp_path):
    _, module, processor = architectures.build(tmp_path / "model", name)
    with saved(module, processor) as settings:
        assert settings.source().read_json("config.json")["architectures"] == [type(module).__name__]


def test_the_same_texts_have_the_same_ids_in_any_container(read):
    columns = {"text": TEXTS}
    containers = [
        np.array(TEXTS),
        pd.Series(TEXTS, dtype="category"),
        columns,
        pa.Table.from_batches(pa.table(columns).to_batches(3)),
        duckdb.from_arrow(pa.table(columns)),
        ({"text": text} for text in TEXTS),
    ]
    expected = read(TEXTS)
    assert [each.text for each in expected] == TEXTS and expected[3].doc_id.endswith(":4")
    assert all(read(each) == expected for each in containers)


def test_a_frame_as_people_have_it_is_read_cell_by_cell(read):
    frame = pd.DataFrame(
        {
            0: pd.Series(["good", 7, None, pd.NA, "half \ud83d"], dtype=object),
            1: pd.Categorical(["a", "b", None, "a", "b"]),
            ("meta", "odd"): pd.Series([1, "x", [2], {"k": 1}, np.nan], dtype=object),
            "unread": [object()] * 5,
        }
    ).set_axis(pd.Index([10, 20, 30, 40, 50], name="ticket"))
    found = read(frame, text=0, label=1, id="ticket", keep="meta.odd")
    assert [each.doc_id for each in found] == ["10", "20", "30", "40", "50"]
    assert [each.text for each in found if not each.reason] == ["good", "7"]
    assert [each.reason.partition(" (")[0] for each in found[2:]] == [
        *["the text is missing"] * 2,
        "the text is not valid utf-8",
    ]
    assert [each.label for each in found] == ["a", "b", None, "a", "b"]
    assert [each.meta["meta.odd"] for each in found] == ["1", "x", "[2]", '{"k": 1}', None]
    assert [each.doc_id for each in read(pd.Series(["a", "b"], [5, 3]), id="index")] == ["5", "3"]


def test_lists_of_pairs_and_images_are_read(read):
    pairs = read([("a", "b"), None, ["c", "d"]])
    assert [(each.text, each.text_pair) for each in pairs] == [("a", "b"), (None, None), ("c", "d")]
    architectures.picture(0).save("a.png")
    by_path, loaded = read({"image": ["a.png"]}), read([architectures.picture(0)])
    assert by_path[0].image_bytes == loaded[0].image_bytes == Path("a.png").read_bytes()


def test_strings_are_paths_only_if_they_can_be_nothing_else():
    Path("my rows.csv").touch()
    for paths in ["a.csv", "logs/*.jsonl.gz"], ["my rows.csv"], ["s3://bucket/logs"], [Path("folder"), "b.csv"]:
        assert paths_in(paths) == list(map(str, paths))
    for texts in (
        ["a.csv", "fine"],
        ["see the file a.csv"],
        ["."],
        ["https://example.com/a.png"],
        ["a " * 999 + "b.txt"],
    ):
        assert paths_in(texts) is None


def test_options_take_pythons_own_values():
    Path("audit.toml").write_text('model = "org/model"\ngames = 7\nseed = 1')
    options = {"config": Path("audit.toml"), "seed": np.int64(2), "threshold": {"spam": 0.25}, "keep": {"b", "a"}}
    settings = read_options(options | {"label_map": {0: "ham", 9: None}, "limit": None}, ["a.csv"], None, None, False)
    assert (settings.model, settings.games, settings.seed, settings.keep) == ("org/model", 7, 2, ("a", "b"))
    assert (settings.threshold, settings.label_map) == (("spam=0.25",), ("0=ham", "9="))


@pytest.mark.parametrize(("name", "value"), [("games", "many"), ("precision", "fp64"), ("address", "here")])
def test_a_wrong_value_gets_the_command_lines_error(saliency, corpus, name, value):
    with pytest.raises(InputError) as caught:
        saliency_ops.audit(TEXTS, "org/model", **{name: value})
    printed = saliency("audit", corpus(TEXTS), "--model=org/model", f"--{name}={value}").err
    assert printed == f"saliency: {caught.value}\n"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (TEXTS, {"explainers": ["gates"]}, "no option 'explainers'. Did you mean 'explainer'"),
        (TEXTS, {"model": None}, "--model is required"),
        (TEXTS, {"model": 3}, "to probabilities, not int"),
        (TEXTS, {"tokenizer": 3}, "The tokenizer must be a name"),
        (TEXTS, {"text": "body"}, "^frame has no column 'body' for --text"),
        (TEXTS, {"delimiter": "tab"}, "says how to read a file"),
        (TEXTS, {"split": "test"}, "is for a DatasetDict"),
        (TEXTS, {"date": "2026-03-01", "timestamp": "at"}, "Pass name="),
        ([], {}, "has no rows"),
        (7, {}, "must be a DataFrame"),
        (["a", {"text": "b"}], {}, "item 0 is a text and item 1 is a dict"),
        ([("a", 1)], {}, "Item 0 is not a pair of texts"),
        ({"text": "a"}, {}, "must hold whole columns"),
        ({"text": ["a"], "label": []}, {}, "differ in length"),
        (pd.DataFrame([["a", "b"]], columns=[1, "1"]), {}, "2 columns named '1'"),
        ("absent.csv", {}, "The corpus absent.csv does not exist"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_left(audit, temporary, rows, options, message):
    with pytest.raises(InputError, match=message):
        audit(rows, **options)
    assert not Path("saliency-store").exists() and list(temporary.iterdir()) == []


def test_importing_audit_imports_nothing_slow():
    script = "import sys; from saliency_ops import audit; assert not {'ray', 'prefect', 'torch'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lost", "cause"), [("corpus/*", "rows were"), ("runs/*/results/*/scores/*", "model or tokenizer was")]
)
def test_verify_says_why_it_cannot_repair_a_run_from_memory(audit, saliency, tiny_model, lost, cause):
    audit(TEXTS, model=AutoModelForSequenceClassification.from_pretrained(tiny_model))
    assert saliency("verify", "--workers=0").status == 0
    next(Path("saliency-store").glob(lost)).unlink()
    result = saliency("verify", "--workers=0")
    assert result.status == 1 and f"Its {cause} passed from Python's memory" in result.out


def test_rows_from_memory_make_a_new_store_private_and_leave_a_shared_one_shared(audit):
    audit(TEXTS[:1])
    marker = Path("saliency-store/store.json")
    assert marker.stat().st_mode & 0o077 == 0
    marker.chmod(0o640)
    audit(TEXTS[1:2])
    assert marker.stat().st_mode & 0o077 == 0o040


def test_bands_and_periods_are_kept_as_pandas_prints_them(audit):
    columns = {"band": pd.cut([1, 9], [0, 5, 10]), "month": pd.period_range("2026-01", periods=2, freq="M")}
    run = audit(pd.DataFrame({"text": TEXTS[:2]} | columns), keep=list(columns))
    assert run.sql("select meta from documents order by row_index").fetchall() == [
        ({"band": "(0, 5]", "month": "2026-01"},),
        ({"band": "(5, 10]", "month": "2026-02"},),
    ]
