"""Show how `saliency audit` will read a corpus: its files, columns, row count and first rows. Loads no model."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.tables import write_table
from saliency_ops.tasks.terminal import counted, notice, printable

_TEXT_WIDTH = 80


def configure(parser: ArgumentParser) -> None:
    add_options(parser, Reading)
    add_config(parser)
    parser.add_argument("--format", choices=["table", "json"], default="table")


def run(arguments: Namespace) -> None:
    from saliency_ops.tasks.corpus.reading import open_corpus
    from saliency_ops.tasks.corpus.survey import survey

    corpus = open_corpus(read_settings(arguments, Reading))
    for message in corpus.notices:
        notice(message)
    found = survey(corpus)
    if arguments.format == "json":
        print(json.dumps(found, indent=1))
    else:
        _show(found)


def _show(found: dict[str, Any]) -> None:
    lines = []
    for file in found["files"]:
        form = "".join(f", {key}: {value}" for key, value in file["form"].items())
        parts = "; ".join(f"{part}: {file[part]}" for part in ("text", "label", "id") if file[part])
        lines += [f"{file['name']}: {file['format']}{form}", f"  columns: {', '.join(file['columns'])}", f"  {parts}"]
    lines.append(f"{counted(found['row_count'], 'row')}, {found['skipped_count']:,} of them to be skipped")
    lines += [f"  {each['row_count']:,} such as: {each['example']}" for each in found["skipped"]]
    if found["labels"]:
        lines.append(f"Labels: {', '.join(f'{label} ({count:,})' for label, count in found['labels'].items())}")
    print(*map(printable, lines), "", sep="\n")
    rows = [(row["doc_id"], row["label"], *row["meta"].values(), _short(row["text"])) for row in found["first_rows"]]
    write_table(["doc_id", "label", *found["first_rows"][0]["meta"], "text"], rows, sys.stdout)


def _short(text: str | None) -> str | None:
    return f"{text[: _TEXT_WIDTH - 1]}…" if text and len(text) > _TEXT_WIDTH else text
