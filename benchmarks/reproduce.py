"""The papers' tables, through `saliency audit`, as a Markdown page with ours beside the published figures.

It resumes where it stopped. It rewrites the sections of the tables in its store, and leaves the others as they are.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

from common import PUBLISHED, SHARED, labelled_rows
from reproduction_page import page

COSTLY_DOCUMENTS = 100
TABLES = {name: PUBLISHED["tables"].get(each.get("like"), {}) | each for name, each in PUBLISHED["tables"].items()}


def data_of(name: str, options: argparse.Namespace) -> dict[str, Any]:
    """A user's file has the stand-in's column for rationales or masks, but labels of its own."""
    ours = PUBLISHED["data"][TABLES[name]["data"]]
    kept = [each for each in ours.get("options", []) if not each.startswith("--label-map")]
    return {"file": Path(options.data[name]).resolve(), "options": kept} if name in options.data else ours


def audit(name: str, series: str, specs: list[str], rows: list[Any], options: argparse.Namespace) -> None:
    table, corpus = TABLES[name], options.folder / f"{name}-{len(rows)}.jsonl"
    corpus.write_text("".join(json.dumps(row) + "\n" for row in rows))
    model = options.model.get(name) or (table["model"] if "/" in table["model"] else SHARED / "models" / table["model"])
    command = [Path(sys.executable).with_name("saliency"), "audit", corpus, f"--model={model}", f"--name={series}"]
    command += [f"--store={options.folder / 'store'}", "--games=all", *table.get("options", [])]
    command += [f"--protocol={table['protocol']}"] if "protocol" in table else []
    command += [f"--precision={options.precision}", *(f"--explainer={spec}" for spec in specs)]
    if table.get("protocol") != "dls":
        command += ["--metrics-only", *(f"--metric={metric}" for metric in table["metrics"])]
    command += data_of(name, options).get("options", [])
    subprocess.run(command, check=True, stdout=sys.stderr)


def run_table(name: str, options: argparse.Namespace) -> None:
    table = TABLES[name]
    rows = [row for row in labelled_rows(data_of(name, options)) if "answers" not in row or row["answers"]["text"]]
    random.Random(0).shuffle(rows)  # so a smaller sample is the start of every larger one
    count = len(rows) if options.documents == "all" else int(options.documents or table["documents"])
    costly = table.get("costly", [])
    audit(name, name, [spec for spec in table["rows"] if spec not in costly], rows[:count], options)
    if costly and options.costly:
        # With the paper's own method again, so that the two can be compared on the same documents.
        audit(name, f"{name}-costly", [table["claimed"], *costly], rows[: min(count, options.costly)], options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=list(TABLES), default=list(TABLES), help="none: only the page")
    parser.add_argument("--documents", metavar="N|all", help="default: each table's own, in published.toml")
    parser.add_argument("--costly", type=int, default=COSTLY_DOCUMENTS, metavar="N", help="for the costly explainers")
    parser.add_argument("--model", action="append", default=[], metavar="TABLE=NAME_OR_DIR")
    parser.add_argument(
        "--data", action="append", default=[], metavar="TABLE=FILE", help="JSONL, with columns like the stand-in's"
    )
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--folder", type=Path, default=Path("build/reproduction"), help="for the corpora and the store")
    parser.add_argument("--page", type=Path, default=Path(__file__).parents[1] / "docs" / "reproduction.md")
    options = parser.parse_args()
    options.model = dict(each.split("=", 1) for each in options.model)
    options.data = dict(each.split("=", 1) for each in options.data)
    if unknown := (options.model.keys() | options.data.keys()) - TABLES.keys():
        parser.error(f"there is no table {unknown.pop()}; choose from {', '.join(TABLES)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        run_table(name, options)
    earlier = options.page.read_text() if options.page.exists() else ""
    options.page.write_text(page(options.folder / "store", TABLES, PUBLISHED["not_run"], earlier))


if __name__ == "__main__":
    main()
