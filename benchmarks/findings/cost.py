"""What the findings add to a default audit: its time with them against its time with --trials 0, on 1,000 sentences.

The model is MiniLM, which is smaller than the judge, and so a hard case. Run it on an idle machine.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.common.command import run_audit
from benchmarks.common.data import write_rows
from benchmarks.findings.cases import PLANTED
from saliency_ops import connect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/findings"), help="for the model")
    case = PLANTED[0]
    model = case.model(parser.parse_args().folder)
    with tempfile.TemporaryDirectory() as scratch:
        corpus = write_rows(Path(scratch, "corpus.jsonl"), case.training_corpus()[:1000])
        seconds = []
        for name, options in ("without", ["--trials=0"]), ("with", []):
            start = time.perf_counter()
            run_audit(corpus, model, Path(scratch, name), *options)
            seconds.append(time.perf_counter() - start)
        views = connect(Path(scratch, "with"))
        ((count,),) = views.sql("select count(*) from interventions").fetchall()
    without, with_findings = seconds
    print(f"{without:.0f} s without, {with_findings:.0f} s with: {with_findings / without - 1:+.0%}; {count:,} trials")


if __name__ == "__main__":
    main()
