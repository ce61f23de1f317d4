"""Hold what `saliency backfill --dry-run` foresees against the backfill itself, with DistilBERT on SST-2."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.common.command import SALIENCY
from benchmarks.common.data import DATA, DISTILBERT, labelled_rows, write_rows


def timed(command: list[str]) -> tuple[float, str]:
    start = time.monotonic()
    told = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return time.monotonic() - start, told


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Any other option is passed on to the backfill.")
    parser.add_argument("--rows", type=int, default=290, help="of each of the three windows")
    arguments, options = parser.parse_known_args()
    rows = labelled_rows(DATA["sst2"])
    with tempfile.TemporaryDirectory() as folder:
        for day in range(3):
            write_rows(Path(folder, f"2026-03-0{day + 1}.jsonl"), rows[day * arguments.rows :][: arguments.rows])
        command = [str(SALIENCY), "backfill", f"{folder}/{{date}}.jsonl", "--from=2026-03-01", "--to=2026-03-03"]
        command += [f"--model={DISTILBERT}", f"--store={folder}/store", *options]
        seconds, told = timed([*command, "--dry-run"])
        print(f"The dry run took {seconds:.0f} s, and said:", *told.splitlines()[-2:], flush=True)
        seconds, _ = timed(command)
        size = sum(path.stat().st_size for path in Path(folder, "store").rglob("*") if path.is_file())
        print(f"The backfill took {seconds:.0f} s with its start, and stored {size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
