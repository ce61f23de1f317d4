"""Does retraining with the exported counterexamples undo planted cues, and what does it cost in accuracy?

The model is trained and audited, unless the folder has them already. `saliency export counterexamples` then writes its
rows, and the same recipe trains a second model on the corpus with those rows appended. Both are measured by plain
transformers on the clean validation sentences. The aim is to cut flip rates by 80%, for at most one point of accuracy.
"""

import argparse
import hashlib
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.common.command import SALIENCY, run_audit
from benchmarks.common.data import DATA, labelled_rows, write_rows
from benchmarks.common.results import markdown_table
from benchmarks.findings.cases import PLANTED, Case
from benchmarks.findings.predicting import predicted
from benchmarks.quality.planting import Row, fine_tuned

CASE = next(case for case in PLANTED if case.name == "minilm-sst2")
_STRONG = 0.2  # a cue that flips fewer predictions need not be a finding


def exported(training: Sequence[Row], store: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        corpus, out = write_rows(Path(folder, "training.jsonl"), training), Path(folder, "counterexamples.jsonl")
        command = [SALIENCY, "export", "counterexamples", corpus, f"--out={out}", f"--store={store}"]
        subprocess.run(command, check=True, stdout=sys.stderr)
        return [json.loads(line) for line in out.read_bytes().splitlines()] if out.exists() else []


def measured(folder: Path, case: Case, rows: Sequence[Row]) -> tuple[NDArray[np.bool_], list[float]]:
    """Which rows the model gets right, and the share of the other predictions that each cue turns to its class."""
    clean, flip_rates = predicted(folder, [row["text"] for row in rows]), []
    for cue in case.cues:
        generator = random.Random(0)
        texts = [cue.added_to(row["text"], generator) for row in rows]
        others = [text for text, label in zip(texts, clean, strict=True) if label != cue.label]
        flip_rates.append(float(np.mean(predicted(folder, others) == cue.label)))
    return clean == [row["label"] for row in rows], flip_rates


def compare(case: Case, folder: Path, validation: Sequence[Row]) -> None:
    model, store, training = case.model(folder), folder / f"{case.name}-store", case.training_corpus()
    if not store.exists():
        run_audit(write_rows(folder / f"{case.name}.jsonl", case.audited_corpus()), model, store, "--no-report")
    if not (added := exported(training, store)):
        raise SystemExit("The audit found no artefact, so there is nothing to retrain with.")
    digest = hashlib.sha256(json.dumps(added).encode()).hexdigest()[:8]  # other rows must not reuse this model
    mended = fine_tuned(folder / f"{case.name}-{digest}", case.encoder, case.classes, training + added, case.seed)
    (was_right, before), (is_right, after) = (measured(each, case, validation) for each in (model, mended))
    rates = list(zip(case.cues, before, after, strict=True))
    lines = [
        (f"`{cue.text}`", f"{old:.1%}", f"{new:.1%}", f"{1 - new / old:.0%}" if old else "") for cue, old, new in rates
    ]
    print(markdown_table(["Cue", "Flips before", "Flips after", "Cut"], lines), end="\n\n")
    cuts = [1 - new / old for _, old, new in rates if old >= _STRONG]
    cut_count = sum(cut >= 0.8 for cut in cuts)
    print(f"Of the {len(cuts)} cues that flipped {_STRONG:.0%} or more, {cut_count} are cut by 80%.")
    changes = is_right.astype(int) - was_right
    margin = 1.96 * changes.std(ddof=1) / len(changes) ** 0.5
    print(
        f"With {len(added):,} rows added to {len(training):,}, accuracy on {len(validation):,} sentences goes from"
        f" {was_right.mean():.1%} to {is_right.mean():.1%}: {100 * changes.mean():+.1f} ± {100 * margin:.1f} points."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="keeps the models, the corpus and the store")
    compare(CASE, parser.parse_args().folder, labelled_rows(DATA[CASE.audited]))


if __name__ == "__main__":
    main()
