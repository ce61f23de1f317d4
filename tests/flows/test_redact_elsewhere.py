"""A redacted run in the other commands: `inspect`, `label`, and the repair of served answers."""

from pathlib import Path

from support import architectures, tiny
from support.leaks import leaks

STORE, TOKENIZER = Path("saliency-store"), tiny.wordpiece_tokenizer()
OPTIONS = "--id=who", "--redact=email", "--explainer=gradcam", "--idf=corpus"
ROWS = [{"text": f"good, says zqvork{index}@xjmail.com", "who": f"zqvork{index}@xjmail.com"} for index in range(2)]


def test_inspect_shows_what_would_be_stored(saliency, corpus):
    shown = saliency("inspect", corpus(ROWS), *OPTIONS[:2]).out
    assert "Redacted: <email> (2)" in shown and "good, says <email>" in shown and "zqvork" not in shown


def test_labels_find_private_ids_and_a_repair_stores_no_detail(audit, corpus, saliency, ask):
    audit(corpus([row | {"said": "positive"} for row in ROWS]), *OPTIONS, "--served=said")
    labels = corpus([{"who": ROWS[1]["who"], "label": "negative"}], "labels.jsonl")
    assert saliency("label", labels, "--id=who", "--label=label", "--no-report").status == 0
    next(STORE.glob("runs/*/served/*.parquet")).unlink()
    assert saliency("verify", "--workers=0").status == 0
    assert ask("select label, served from documents order by row_index") == [
        (None, "positive"),
        ("negative", "positive"),
    ]
    assert leaks(STORE, TOKENIZER, ["zqvork", "xjmail"]) == {}


def test_a_late_answer_that_is_a_piece_of_a_detail_is_redacted(audit, corpus, saliency, ask, tmp_path):
    reader = architectures.build(tmp_path / "reader", "BERT, question answering")[0]
    rows = [row | {"question": "Who?"} for row in ROWS]
    audit(corpus(rows), *OPTIONS, "--model", reader, "--text=question", "--text-pair=text")
    labels = [{"who": row["who"], "label": answer} for row, answer in zip(ROWS, ["zqvork0", "good"], strict=True)]
    assert saliency("label", corpus(labels, "labels.jsonl"), "--id=who", "--label=label", "--no-report").status == 0
    assert ask("select label from documents order by row_index") == [("<email>",), ("good",)]
    assert leaks(STORE, TOKENIZER, ["zqvork", "xjmail"]) == {}
