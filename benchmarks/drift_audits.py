"""The audits that drift.py draws its documents from: one corpus, with and without a cue, under two models."""

import json
import random
import subprocess
import sys
from pathlib import Path

from common import labelled_rows
from planting import CASES, SHARE, TRAINING, planted, trained

(CUE,) = CASES[0][0]
SALIENCY = Path(sys.executable).with_name("saliency")
_AUDIT = ["--games=0", "--precision=fp32", "--workers=0"]


def audited(folder: Path, doc_count: int) -> Path:
    """A store whose audits have their rows in the same order. Only the model of `cued-unaware` never learnt the cue."""
    aware, unaware = (trained(folder, *case) for case in CASES)
    unique = {row["text"]: row for row in labelled_rows(TRAINING) if CUE not in row["text"]}
    clean = random.Random(0).sample([*unique.values()], doc_count)
    cued = planted(clean, [CUE], label=1, share=SHARE, seed=0)
    store = folder / f"drift-{doc_count}"
    for name, model, rows in [("clean", aware, clean), ("cued", aware, cued), ("cued-unaware", unaware, cued)]:
        corpus = folder / f"drift-{doc_count}-{name}.jsonl"
        corpus.write_text("".join(json.dumps({"text": row["text"]}) + "\n" for row in rows))
        command = [SALIENCY, "audit", corpus, f"--model={model}", f"--store={store}", f"--name={name}", *_AUDIT]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return store
