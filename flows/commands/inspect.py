"""Show how `saliency audit` will read a corpus: files, columns, rows and doubts. Loads no model."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.corpus.columns import PARTS
from saliency_ops.tasks.runtime import counted, printable, write_table
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.settings.redacting import Redacting

_TEXT_WIDTH, _LABEL_WIDTH = 80, 30
_MOST_FILES = 10


class InspectSettings(Redacting, Reading):
    """So that a redaction can be tried before an audit."""


def configure(parser: ArgumentParser) -> None:
    add_options(parser, InspectSettings)
    add_config(parser)
    parser.add_argument("--format", choices=["table", "json"], default="table")


def run(arguments: Namespace) -> None:
    from saliency_ops.tasks.corpus.labels import split_label_map
    from saliency_ops.tasks.corpus.reading import open_corpus
    from saliency_ops.tasks.corpus.survey import survey

    settings = read_settings(arguments, InspectSettings)
    mapped = split_label_map(settings.label_map)
    found = survey(open_corpus(settings), settings.redactor())
    found["class_names"] |= mapped
    if arguments.format == "json":
        print(json.dumps(found, indent=1))
    else:
        _show(found)


def _show(found: dict[str, Any]) -> None:
    lines = []
    for file in found["files"][:_MOST_FILES]:
        form = "".join(f", {key}: {value}" for key, value in file["form"].items())
        parts = "; ".join(f"{part}: {file[part]}" for part in PARTS if file[part])
        lines += [f"{file['name']}: {file['format']}{form}", f"  columns: {', '.join(file['columns'])}", f"  {parts}"]
    if others := len(found["files"][_MOST_FILES:]):
        lines.append(f"… and {counted(others, 'more file')}, which --format json lists")
    lines.append(f"{counted(found['row_count'], 'row')}, {found['skipped_count']:,} of them to be skipped")
    lines += [f"  {each['row_count']:,} such as: {each['example']}" for each in found["skipped"]]
    if found["labels"]:
        meanings = {label: f" = {name or 'none'}" for label, name in found["class_names"].items()}
        counts = (
            f"{_short(label, _LABEL_WIDTH)}{meanings.get(label, '')} ({count:,})"
            for label, count in found["labels"].items()
        )
        lines.append(f"{'Entities' if found['has_entities'] else 'Labels'}: {', '.join(counts)}")
    if "redacted" in found:
        lines.append(
            f"Redacted: {', '.join(f'<{name}> ({count:,})' for name, count in found['redacted'].items()) or 'nothing'}"
        )
    lines += ["Guesses and doubts:", *(f"  {doubt}" for doubt in found["doubts"])] if found["doubts"] else []
    print(*map(printable, lines), "", sep="\n")
    if not found["first_rows"]:
        return
    inputs = [part for part in ("text", "text_pair", "image") if found["files"][0][part]]
    width = _TEXT_WIDTH // len(inputs)
    rows = [
        (
            row["doc_id"],
            _short(row["label"], _TEXT_WIDTH if found["has_entities"] else _LABEL_WIDTH),
            *row["meta"].values(),
            *(_short(row[part], width) for part in inputs),
        )
        for row in found["first_rows"]
    ]
    write_table(["doc_id", "label", *found["first_rows"][0]["meta"], *inputs], rows, sys.stdout)


def _short(text: str | None, width: int) -> str | None:
    return f"{text[: width - 1]}…" if text and len(text) > width else text
