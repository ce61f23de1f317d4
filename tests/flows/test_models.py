"""The model that is audited is the one that was named: its revision, its tokenizer and its added tokens."""

import shutil

import pytest
import torch

from support import tiny
from support.model_hub import model_hub
from support.plain import error

TEXTS = ["[E1] aspirin [/E1] eased the pain", "the [E1] soup [/E1] was cold", "a [E1]good[/E1]."]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with model_hub() as hub:
        hub.use(monkeypatch, tmp_path / "hub-cache")
        yield hub


def test_an_audit_and_its_repair_use_the_named_commits(audit, ask, corpus, saliency, hub, tiny_model, tmp_path):
    tokenizer = tiny.wordpiece_tokenizer()
    tokenizer.add_special_tokens({"additional_special_tokens": ["[E1]", "[/E1]"]})
    tokenizer.save_pretrained(tmp_path / "tokenizer")
    module = tiny.classifier("bert", tokenizer)
    hub.push("someone/model", tiny.save(module, None, tmp_path / "weights"), "v1")
    hub.push("someone/model", tiny_model)
    hub.push("someone/tokenizer", tmp_path / "tokenizer")
    audit(corpus(TEXTS), "--model=someone/model@v1", "--tokenizer=someone/tokenizer", "--explainer=gates")
    assert saliency("idf", "corpus.jsonl", "--model=someone/tokenizer@main", "--workers=0").status == 0

    hub.push("someone/tokenizer", tiny_model)
    shutil.rmtree(tmp_path / "hub-cache")
    next(tmp_path.glob("saliency-store/runs/*/documents/*.parquet")).unlink()
    repaired = saliency("verify", "--workers=0")
    assert repaired.status == 0, repaired.err

    with torch.no_grad():
        expected = module(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits.numpy()
    assert error([logits for (logits,) in ask("select logits from documents order by row_index")], expected) < 1e-4
    assert ask("select word, count(*) from word_scores where word like '%e1%' group by 1 order by 1") == [
        ("[/e1]", 3),
        ("[e1]", 3),
    ]
