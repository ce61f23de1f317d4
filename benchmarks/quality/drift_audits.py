"""The audits that drift.py draws its documents from: one corpus, with and without a cue, under two models."""

import random
from pathlib import Path

from benchmarks.common.command import run_audit
from benchmarks.common.data import labelled_rows, write_rows
from benchmarks.quality.planting import CASES, SHARE, TRAINING, planted, trained

(CUE,) = CASES[0][0]
_AUDIT = ["--games=0", "--trials=0", "--precision=fp32", "--workers=0"]


def audited(folder: Path, doc_count: int, encoder: str) -> Path:
    """A store whose audits have their rows in the same order. Only the model of `cued-unaware` never learnt the cue."""
    aware, unaware = (trained(folder, *case, encoder) for case in CASES)
    unique = {row["text"]: row for row in labelled_rows(TRAINING) if CUE not in row["text"]}
    clean = random.Random(0).sample([*unique.values()], doc_count)
    cued = planted(clean, [CUE], label=1, share=SHARE, seed=0)
    store = folder / f"drift-{doc_count}"
    for name, model, rows in [("clean", aware, clean), ("cued", aware, cued), ("cued-unaware", unaware, cued)]:
        corpus = write_rows(folder / f"drift-{doc_count}-{name}.jsonl", ({"text": row["text"]} for row in rows))
        run_audit(corpus, model, store, f"--name={name}", *_AUDIT)
    return store
