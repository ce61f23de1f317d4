"""Who gets an answer from the explorer, what its SQL can reach, and what it never shows."""

from pathlib import Path
from unittest.mock import patch

import pytest

from saliency_ops.tasks.explorer import create_app
from saliency_ops.tasks.store import Store, create_store
from support.exploring import DAYS, TOKEN, Visitor, rows_of, table, texts


@pytest.fixture
def client(tmp_path):
    create_store(store := Store.at(tmp_path / "empty"))
    return create_app(store, TOKEN).test_client()


@pytest.mark.parametrize("path", ["/", "/?token=", "/?token=é", "/runs/0/sql", "/nowhere"])
def test_nothing_is_shown_without_the_token(client, path):
    assert client.get(path).status_code == 401


def test_the_token_is_needed_only_once(client):
    first = client.get(f"/?token={TOKEN}")
    assert "No finished run" in first.text and "HttpOnly" in first.headers["Set-Cookie"]
    again = client.get("/")
    assert (again.status_code, again.headers["Cache-Control"]) == (200, "no-store")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": "example.com"}, 403),
        ({"Host": "localhost.example.com"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9001"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_it_answers_only_to_loopback_and_to_its_own_pages(client, headers, status):
    assert client.get(f"/?token={TOKEN}", headers=headers).status_code == status


@pytest.mark.slow
def test_the_sql_box_reads_the_views_and_nothing_else(visitor, series):
    query = "select count(*), count(distinct run_id), (select count(*) > 0 from class_words) from documents"
    assert table(visitor.get("sql", q=query)) == [["168", "2", "True"]]
    refused = [
        f"from read_text('{series}/corpus.jsonl')".replace("[1]", "*"),
        f"from read_text('{series}/store/store.json')".replace("[1]", "*"),
        "from glob('*')",
        "copy (select 1) to 'out.csv'",
        "set enable_external_access = true",
        "attach 'other.duckdb'",
        "select 1; drop view documents",
    ]
    for each in refused:
        (message,) = texts(visitor.get("sql", 400, q=each), ".failure")
        assert "Permission Error" in message or "can only read" in message, each
    assert visitor.client.get(f"{visitor.run}/sql?q=select '=A1' as x&download=1").data == b"\xef\xbb\xbfx\n'=A1\n"


@pytest.mark.slow
def test_a_document_is_gone_as_soon_as_it_is_forgotten(own_store, saliency):
    visitor, others = Visitor(own_store), [row["id"] for row in rows_of(DAYS[1]) if row["id"] != "02-3"]

    def check():
        assert visitor.ids(text="onerror") == [] and visitor.ids() == others
        visitor.get("documents/3", 404)
        assert not visitor.get("word", cue="onerror").select(".document")
        assert b"onerror" not in visitor.client.get(f"{visitor.run}/documents.csv").data

    assert visitor.ids(text="onerror") == ["02-3"]
    Path("ids").write_text("02-3")
    with patch("saliency_ops.tasks.upkeep.erasure._erase", side_effect=KeyboardInterrupt):
        assert saliency("forget", "--ids=ids").status == 130
    check()
    assert "being forgotten" in visitor.get("sql", 400, q="from _stored_whole('corpus')").get_text()
    assert saliency("forget", "--ids=ids").status == 0
    check()
    assert table(visitor.get("sql", q="select doc_id from _stored_whole('corpus') where text like '%onerror%'")) == [
        ["01-3"]
    ]


@pytest.mark.slow
def test_a_redacted_detail_is_on_no_page(audit, corpus):
    rows = [{"id": index, "text": f"good film , write to ann{index}@example.com"} for index in range(4)]
    audit(corpus(rows), "--id=id", "--redact=email", "--explainer=grad-x-activation")
    visitor = Visitor("saliency-store")
    edited = visitor.get("documents/0", text="bad film , write to <email>")
    for page in visitor.get("documents"), visitor.get("word", cue="<email>"), edited:
        assert "<email>" in texts(page, ".passage")[0] and "example" not in str(page).replace("example_", "")
    assert "predicted again" in texts(edited, "#audited h2")[0]
    assert visitor.ids(text="example.com") == []


@pytest.mark.slow
def test_a_model_that_is_code_is_loaded_only_with_leave(saliency, corpus, tmp_path):
    (tmp_path / "counter.py").write_text("def predict(texts):\n    return [1 / (1 + len(t.split())) for t in texts]\n")
    options = "--class=short", "--workers=0", "--games=0", "--trials=0", "--no-report", "--explainer=leave-one-out"
    with patch("saliency_ops.flows.audit.write_summary"):
        assert saliency("audit", corpus(["one two", "three"]), "--model=counter.py:predict", *options).status == 0
    assert "--allow-code" in texts(Visitor("saliency-store").get("documents/0", text="a b c"), "#edited .failure")[0]
    page = Visitor("saliency-store", allows_code=True).get("documents/0", text="a b c")
    assert "0.250" in texts(page, "#edited .chances")[0]
