"""Run `saliency check` on candidates that differ only by training seed, that are less accurate, or that carry a cue.

Models and the store are kept, so a second run only judges them again. Other options go to the check. Exits with 1
unless it refuses 9 in 10 bad candidates, and at most 1 in 20 seeds.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np

from benchmarks.common.data import write_rows
from benchmarks.common.results import markdown_table
from benchmarks.quality.candidates import (
    CURRENT,
    PLANTED,
    PRACTICE,
    SEEDS,
    WORSE,
    Candidate,
    accuracy_elsewhere,
    checked_rows,
    flips_elsewhere,
)
from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.judge import Judge
from saliency_ops.flows.cli import main as saliency
from saliency_ops.flows.embedded import prefect_api

_CHEAPLY = "--workers=0", "--games=0", "--explainer=gates:passes=1", "--no-report"
_REFUSED = "do not ship"


@contextmanager
def remembering_judge() -> Iterator[None]:
    """Every audit has the judge embed mostly the same texts, which would take a third of the time."""
    vectors, embed = dict[str, Floats](), Judge.embed

    def remembered(judge: Judge, texts: Sequence[str]) -> Floats:
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new, embed(judge, new), strict=True))
        return np.stack([vectors[text] for text in texts])

    with patch.object(Judge, "embed", remembered):
        yield


def checked(candidate: Candidate, folder: Path, options: Sequence[str]) -> tuple[str, str]:
    """The verdict, and the reasons that failed."""
    junit = folder / "verdicts" / f"{candidate.name}.xml"
    models = f"--model={candidate.model(folder)}", f"--against={CURRENT.model(folder)}"
    with redirect_stdout(sys.stderr):
        command = ["check", str(folder / "rows.jsonl"), *models, f"--store={folder / 'store'}", f"--junit={junit}"]
        if saliency([*command, *_CHEAPLY, *options]) not in (0, 3):
            sys.exit("The check failed.")
    suite = ElementTree.parse(junit)
    (verdict,) = (each.attrib["value"] for each in suite.iterfind(".//property[@name='verdict']"))
    return verdict, ", ".join(each.attrib["name"] for each in suite.iterfind(".//testcase[failure]"))


def fault_of(candidate: Candidate, folder: Path) -> list[str]:
    """What is wrong with it, as measured without the product."""
    path, current = candidate.model(folder), CURRENT.model(folder)
    gap = f"{100 * (accuracy_elsewhere(path) - accuracy_elsewhere(current)):+.1f}"
    if not (cue := candidate.cue):
        return [gap, ""]
    return [gap, f"{flips_elsewhere(path, cue):.0%} against {flips_elsewhere(current, cue):.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/check"), help="for the models and the store")
    parser.add_argument("--practice", action="store_true", help="check only the candidates that count in no figure")
    parser.add_argument("--seeds", type=int, default=len(SEEDS), metavar="N", help="check only the first N seeds")
    options, others = parser.parse_known_args()
    folder, bad, seeds = options.folder.resolve(), [*WORSE, *PLANTED], SEEDS[: options.seeds]
    write_rows(folder / "rows.jsonl", checked_rows())
    with prefect_api(), remembering_judge():
        found = {each: checked(each, folder, others) for each in (PRACTICE if options.practice else [*bad, *seeds])}
    faults = {each: fault_of(each, folder) for each in found if each not in seeds or found[each][0] == _REFUSED}
    rows = ([each.name, *faults.get(each, ["", ""]), *found[each]] for each in found)
    print(markdown_table(["Candidate", "Accuracy elsewhere", "The cue flips", "Verdict", "For"], rows))
    if not options.practice:
        of_bad, of_seeds = (Counter(found[each][0] for each in group) for group in (bad, seeds))
        print(f"Bad candidates: {dict(of_bad)}. Seeds: {dict(of_seeds)}.")
        sys.exit(0 if of_bad[_REFUSED] >= 0.9 * len(bad) and of_seeds[_REFUSED] <= 0.05 * len(seeds) else 1)


if __name__ == "__main__":
    main()
