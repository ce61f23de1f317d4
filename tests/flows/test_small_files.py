"""Small files share a part, and late ones shift the packing. Nothing that a user sees depends on it."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from saliency_ops import connect
from saliency_ops.tasks.corpus import bundles
from support.tiny import reviews

pytestmark = pytest.mark.slow

STORE, TEXTS = Path("saliency-store"), reviews()
SECRET = "Zebediah found it awful."
WINDOW = "logs/{date}/*.jsonl", "--date=2026-03-01", "--explainer=gradcam", "--idf=corpus"


@pytest.fixture
def arrive(corpus):
    """Writes a one-row file for each name."""
    Path("logs/2026-03-01").mkdir(parents=True)

    def write(**rows):
        for name, row in rows.items():
            corpus([row], f"logs/2026-03-01/{name}.jsonl")

    return write


@pytest.fixture
def forget(saliency):
    def run(*ids):
        Path("ids.txt").write_text("\n".join(ids))
        result = saliency("forget", "--ids=ids.txt")
        assert result.status == 0, result.err
        return result

    return run


def stored_texts():
    tables = map(pq.read_table, STORE.glob("corpus/**/*.parquet"))
    return [text for table in tables for text in table["text"].to_pylist()]


def test_a_store_with_a_part_for_each_file_is_up_to_date(audit, arrive, monkeypatch):
    arrive(**{name: {"text": TEXTS[row], "prediction": row % 2} for row, name in enumerate("abcd")})
    with monkeypatch.context() as patch:
        patch.setattr(bundles, "_MOST_FILES", 1)
        audit(*WINDOW)
    before = set(STORE.rglob("*.parquet"))
    assert "Nothing to do" in audit(*WINDOW).err and set(STORE.rglob("*.parquet")) == before
    audit(*WINDOW, "--store=packed")
    assert len(list(Path("packed/corpus").iterdir())) == 1
    assert [each.relative_to("packed") for each in Path("packed").glob("runs/*/served/*")] == [
        each.relative_to(STORE) for each in STORE.glob("runs/*/served/*")
    ]


@pytest.mark.parametrize("has_ids", [False, True])
def test_a_row_is_forgotten_in_every_packing_and_its_twins_stay(audit, arrive, forget, ask, saliency, has_ids):
    def row(name, text, likes=0):
        return {"text": text, "id": name, "likes": likes}

    options = *WINDOW, *["--id=id"] * has_ids
    arrive(a=row("a", TEXTS[0]), c=row("c", SECRET), e=row("e", TEXTS[1]), g=row("g", "Thanks!"), i=row("i", TEXTS[2]))
    audit(*options)
    arrive(b=row("b", "Thanks!"))
    assert "5 of" in audit(*options).err
    both = connect(STORE, superseded=True).execute("select count(*), count(distinct (run_id, doc_id)) from documents")
    assert both.fetchall() == [(11, 11)] and stored_texts().count(SECRET) == 2

    assert "2 rows from 2 runs" in forget(*(name if has_ids else f"2026-03-01/{name}.jsonl:1" for name in "cg")).out
    assert SECRET not in stored_texts() and stored_texts().count("Thanks!") == 1
    arrive(d=row("d", "Thanks!"), c=row("c", SECRET, likes=5))
    audit(*options)
    assert SECRET not in stored_texts()
    names = [doc_id.removeprefix("2026-03-01/")[0] for (doc_id,) in ask("select doc_id from documents order by 1")]
    assert names == list("abdei") and saliency("verify", "--dry-run").status == 0


def test_a_part_is_repaired_though_a_file_has_come_and_a_forgotten_one_has_gone(audit, arrive, forget, ask, saliency):
    arrive(a=TEXTS[0], c=SECRET, e=TEXTS[1])
    audit(*WINDOW)
    forget("2026-03-01/c.jsonl:1")
    Path("logs/2026-03-01/c.jsonl").unlink()
    arrive(b=TEXTS[2])
    shutil.rmtree(STORE / "corpus"), shutil.rmtree(STORE / "keys")
    assert saliency("verify", "--workers=0").status == 0
    assert ask("select text from documents order by row_index") == [(TEXTS[0],), (TEXTS[1],)]
    assert stored_texts() == [TEXTS[0], None, TEXTS[1]]


def test_a_row_of_a_damaged_part_stays_forgotten_in_the_next_packing(audit, arrive, forget, ask):
    arrive(a=TEXTS[0], c=SECRET, e=TEXTS[1])
    audit(*WINDOW)
    next(STORE.glob("corpus/*")).write_bytes(b"damaged")
    forget("2026-03-01/c.jsonl:1")
    arrive(b=TEXTS[2])
    audit(*WINDOW)
    assert SECRET not in stored_texts() and ask("select count(*) from documents") == [(3,)]


def test_redacted_rows_are_reused_in_another_packing_unless_their_details_differ(audit, arrive):
    arrive(a="Write to ann@example.org", c="Write to bob@example.org", e=TEXTS[0])
    audit(*WINDOW, "--redact=email")
    arrive(b=TEXTS[1], c="Write to eve@example.org")
    audit(*WINDOW, "--redact=email")
    (reused,) = map(pq.read_table, STORE.glob("runs/*/reuse.parquet"))
    assert reused.select(["row_index", "donor_row"]).to_pydict() == {"row_index": [0, 3], "donor_row": [0, 2]}


def test_actors_copy_the_files_and_the_driver_alone_finds_the_same_run(spawn, audit, arrive, ask, tiny_model):
    arrive(**{name: {"text": TEXTS[row], "unread": "x" * 1_500_000} for row, name in enumerate("abc")})
    cheaply = "--precision=fp32", "--games=0", "--trials=0", "--no-report"
    on_actors = spawn("audit", *WINDOW, *cheaply, "--model", tiny_model, "--workers=2")
    assert on_actors.until() == 0, on_actors.err.read_text()
    (attempt,) = (json.loads(path.read_text()) for path in STORE.glob("attempts/*"))
    assert attempt["stages"]["read"]["job_count"] == 3
    assert ask("select text from documents order by row_index") == [(text,) for text in TEXTS[:3]]
    shutil.rmtree(STORE / "sources")
    assert "Nothing to do" in audit(*WINDOW).err and len(stored_texts()) == 3
