"""The papers' tables, through `saliency audit`. It writes docs/figures/papers.md, with ours beside the published ones.

It resumes where it stopped. It replaces the figures of the tables that it runs, and keeps the others.
"""

import argparse
import random
from pathlib import Path
from typing import Any

from benchmarks.common.command import run_audit
from benchmarks.common.data import DATA, SHARED, labelled_rows, write_rows
from benchmarks.common.results import add_folders, read_results, update_results
from benchmarks.papers.page import page
from benchmarks.papers.tables import TABLES, measured

COSTLY_DOCUMENTS = 100


def data_of(name: str, options: argparse.Namespace) -> dict[str, Any]:
    """A user's file has the stand-in's column for rationales or masks, but labels of its own."""
    ours = DATA[TABLES[name]["data"]]
    kept = [each for each in ours.get("options", []) if not each.startswith("--label-map")]
    return {"file": Path(options.data[name]).resolve(), "options": kept} if name in options.data else ours


def audit(name: str, series: str, specs: list[str], rows: list[Any], options: argparse.Namespace) -> None:
    table, corpus = TABLES[name], write_rows(options.folder / f"{name}-{len(rows)}.jsonl", rows)
    model = options.model.get(name) or (table["model"] if "/" in table["model"] else SHARED / "models" / table["model"])
    flags = [f"--name={series}", "--games=all", "--trials=0", *table.get("options", [])]
    flags += [f"--protocol={table['protocol']}"] if "protocol" in table else []
    flags += [f"--precision={options.precision}", *(f"--explainer={spec}" for spec in specs)]
    if table.get("protocol") != "dls":
        flags += ["--metrics-only", *(f"--metric={metric}" for metric in table["metrics"])]
    flags += data_of(name, options).get("options", [])
    run_audit(corpus, model, options.folder / "store", *flags)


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
    parser.add_argument(
        "--only", nargs="*", choices=list(TABLES), default=list(TABLES), help="with no name, only the page is written"
    )
    parser.add_argument("--documents", metavar="N|all", help="default: each table's own, in published.toml")
    parser.add_argument("--costly", type=int, default=COSTLY_DOCUMENTS, metavar="N", help="for the costly explainers")
    parser.add_argument("--model", action="append", default=[], metavar="TABLE=NAME_OR_DIR")
    parser.add_argument(
        "--data", action="append", default=[], metavar="TABLE=FILE", help="JSONL, with columns like the stand-in's"
    )
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--folder", type=Path, default=Path("build/reproduction"), help="for the corpora and the store")
    add_folders(parser)
    options = parser.parse_args()
    options.model = dict(each.split("=", 1) for each in options.model)
    options.data = dict(each.split("=", 1) for each in options.data)
    if unknown := (options.model.keys() | options.data.keys()) - TABLES.keys():
        parser.error(f"there is no table {unknown.pop()}; choose from {', '.join(TABLES)}")
    kept = options.results / "papers.json"
    for name in options.only:
        run_table(name, options)
        update_results(kept, name, measured(options.folder / "store", name))
    (options.pages / "papers.md").write_text(page(read_results(kept)), "utf-8")


if __name__ == "__main__":
    main()
