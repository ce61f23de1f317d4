"""The figures that are kept in results/, and the Markdown that the pages make of them."""

import argparse
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.common.data import ROOT

RESULTS, PAGES = ROOT / "benchmarks" / "results", ROOT / "docs" / "figures"


def add_folders(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder of kept figures, which is updated")
    parser.add_argument("--pages", type=Path, default=PAGES, help="the folder to write the page to")


def read_results(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def update_results(path: Path, key: str, figures: object) -> None:
    """Replaces one entry and keeps the others, so that a page can be measured again one table at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(read_results(path) | {key: figures}, indent=2)
    one_figure_a_line = re.sub(r"\{[^{}]*\}", lambda innermost: " ".join(innermost[0].split()), text)
    path.write_text(one_figure_a_line + "\n", "utf-8")


def markdown_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    first, *others = (f"| {' | '.join(map(str, cells))} |" for cells in (heads, *rows))
    return "\n".join([first, "|---" * len(heads) + "|", *others])
