"""What a person decides in the explorer holds in the views, in any client, and in later audits."""

import json
from pathlib import Path

import duckdb
import pytest

from saliency_ops.tasks.store import Store, newest_manifests
from saliency_ops.tasks.store.decisions import accept, acceptances
from support.exploring import DAYS, Visitor, audit_options, rows_of, table, texts

pytestmark = pytest.mark.slow
VERDICT = "select verdict, reason from shortcuts where word = 'river'"


def test_an_accepted_cue_is_fair_until_it_is_withdrawn(own_store, ask):
    visitor, before = Visitor(own_store), {path: path.read_bytes() for path in own_store.rglob("*.*") if path.is_file()}
    visitor.post("decisions/cue", 400, cue="ann@example.com", accept="")
    assert table(visitor.post("decisions/cue", cue="river", accept=""), "#accepted")[0][0] == "river"
    assert all(path.read_bytes() == data for path, data in before.items())
    client = duckdb.connect().execute("set variable store = ?", [str(own_store)])
    assert client.execute((own_store / "views.sql").read_text() + VERDICT).fetchall() == [("fair", "You accepted it.")]
    assert not table(visitor.post("decisions/cue", cue="river", withdraw=""), "#accepted")
    assert ask(VERDICT)[0][0] == "artefact"


def test_an_accepted_cue_is_erased_with_the_last_of_its_documents(own_store, saliency):
    Visitor(own_store).post("decisions/cue", cue="river", accept="")
    holders = [row["id"] for row in rows_of(DAYS[1]) if "river" in row["text"]]
    for some, count in (holders[:2], 1), (holders[2:], 0):
        Path("ids").write_text("\n".join(some))
        assert saliency("forget", "--ids=ids").status == 0
        assert len(list(own_store.glob("decisions/*/*"))) == count


def test_a_cue_that_was_accepted_in_a_pruned_run_stays_while_documents_have_its_words(own_store, saliency):
    manifest, _ = newest_manifests(store := Store.at(own_store)).values()
    for cue in "onerror", "the town":
        accept(store, manifest.run.model_copy(update={"run_id": "pruned"}), cue)
    Path("ids").write_text("01-3\n02-3")
    assert saliency("forget", "--ids=ids").status == 0
    assert [each.cue for each in acceptances(store).values()] == ["the town"]


def test_a_corrected_label_outlasts_late_data(own_store, audit, ask, keyword_model):
    visitor, row = Visitor(own_store), rows_of(DAYS[1])[0]
    other = next(index for index, name in enumerate(("negative", "neutral")) if name != row["label"])
    visitor.post("documents/0/label", 400)
    page = visitor.post("documents/0/label", **{"class": other})
    assert texts(page, "#audited .badge") == ["wrong"] and texts(page, "#label small") == ["Saved."]
    (listed,) = table(visitor.get("decisions"), "#labels")
    assert listed[:2] == ["02-0", row["label"]]
    with Path("corpus.jsonl").open("a") as corpus:
        print(f"\n{json.dumps(row | {'id': 'late'})}", file=corpus)
    audit("corpus.jsonl", *audit_options(keyword_model, DAYS[1]))
    labels = ask("select doc_id, label from documents where doc_id in ('02-0', 'late') order by all")
    assert labels == [("02-0", ("negative", "neutral")[other]), ("late", row["label"])]
    assert table(visitor.get("sql", q=f"select count(*) from runs where '{visitor.run}' like '%' || run_id")) == [["1"]]
    assert "Correct the label there" in visitor.post("documents/0/label", 400, **{"class": other}).get_text()
