"""A run's doubtful labels, as a sheet to review."""

from collections.abc import Iterable
from pathlib import Path

from saliency_ops import sql
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.export.files import WRITERS, Layout, Row, Writer, write_file
from saliency_ops.tasks.runtime.tables import write_csv
from saliency_ops.tasks.store import Views


def _write_csv(path: Path, layout: Layout, rows: Iterable[Row]) -> None:
    """No text becomes a formula. Excel takes a file for UTF-8 only if it starts with a byte-order mark."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(layout.columns, ([row[name] for name in layout.columns] for row in rows), file)


SHEET_WRITERS: dict[str, Writer] = {key: each for key, each in WRITERS.items() if key != ".tsv"} | {".csv": _write_csv}


def write_label_sheet(views: Views, path: Path, mode: int) -> int:
    """`views` show one run. Returns the number of rows."""
    (facts,) = sql.rows(views, "export/label_facts")
    if not facts["label_count"]:
        raise InputError("The run has no labels that are classes, so there are none to review.")
    result = views.execute(sql.read("export/label_sheet"))
    unused = {name for name in ("text", "text_pair", "image") if not facts[f"has_{name}"]}
    columns = [name for name, *_ in result.description if name not in unused]
    rows = ({name: row[name] for name in columns} for row in sql.fetched(result))
    return write_file(path, SHEET_WRITERS[path.suffix.lower()], Layout(columns), rows, mode)
