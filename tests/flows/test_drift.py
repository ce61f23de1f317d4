"""The finding `drift` through whole audits and their upkeep."""

import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest

WORDS, CUE = ["good", "bad", "film", "plot", "hour", "town", "people", "old", "dull", "great"], "river"
AUDIT = "corpus.jsonl", "--id=id", "--name=weekly", "--explainer=gates"
DRIFT = "select target, cue, message from findings where kind = 'drift' order by rank"
STORE = Path("saliency-store")


def texts(seed, cued_count=0):
    generator = random.Random(seed)
    rows = [[*generator.sample(WORDS, 4), *[CUE] * (row < cued_count)] for row in range(100)]
    return [{"id": f"{seed}-{row}", "text": " ".join(words)} for row, words in enumerate(rows)]


@pytest.mark.slow
def test_drift_outlasts_repair_and_pruning_and_loses_its_forgotten_words(audit, corpus, saliency, ask):
    corpus(texts(1))
    audit(*AUDIT)
    corpus(texts(2, cued_count=60))
    audit(*AUDIT)
    found = ask(DRIFT)
    assert CUE in [cue for _, cue, _ in found] and len(found) <= 2

    (path,) = STORE.glob("runs/*/drift/*.parquet")
    path.write_text("torn")
    assert saliency("verify", "--workers=0").status == 0 and ask(DRIFT) == []
    audit(*AUDIT)
    assert saliency("prune", "--grace=0").status == 0 and saliency("verify", "--dry-run").status == 0
    manifests = sorted(STORE.glob("manifests/*/*"))
    assert "Nothing to do" in audit(*AUDIT).err and sorted(STORE.glob("manifests/*/*")) == manifests
    assert ask(DRIFT) == found

    Path("ids.txt").write_text("\n".join(f"2-{row}" for row in range(30)))
    assert saliency("forget", "--ids=ids.txt").status == 0 and CUE in [cue for _, cue, _ in ask(DRIFT)]
    assert ask("select distinct doc_count from _stored_whole('drift')") == [(70,)]

    Path("ids.txt").write_text("\n".join(f"2-{row}" for row in range(30, 60)))
    assert saliency("forget", "--ids=ids.txt").status == 0 and saliency("verify", "--dry-run").status == 0
    stored = [pq.read_table(path).to_pylist() for path in STORE.glob("runs/*/drift/**/*.parquet")]
    assert stored and CUE not in str(stored) + str(ask(DRIFT))


@pytest.mark.slow
def test_forgetting_compares_again_as_an_audit_of_the_remaining_documents_would(audit, corpus, saliency, ask):
    drift = "select * exclude (run_id, baseline) from _stored_whole('drift') order by target, word"
    for store, start in ("saliency-store", 0), ("fresh", 40):
        for rows in texts(1), texts(2, cued_count=60)[start:]:
            corpus(rows)
            audit(*AUDIT, f"--store={store}")
    Path("ids.txt").write_text("\n".join(f"2-{row}" for row in range(40)))
    assert saliency("forget", "--ids=ids.txt").status == 0 and saliency("verify", "--dry-run").status == 0
    assert CUE in str(ask(drift)) and ask(drift) == [pytest.approx(row, abs=1e-5) for row in ask(drift, "fresh")]
