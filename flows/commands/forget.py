"""Erase documents from every table of a store, and keep later audits from storing them again. It cannot be undone."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.runtime import counted, notice, waiting, write_table
from saliency_ops.tasks.settings import Stored
from saliency_ops.tasks.store import REPAIR, Damaged, Store, newest_manifest, paths, read_attempts
from saliency_ops.tasks.upkeep.erasure import UNFINISHED, finish_erasures
from saliency_ops.tasks.upkeep.forgetting import Found, Search, record_intent
from saliency_ops.tasks.upkeep.inventory import whole_ids

_MOST_SHOWN = 3
_TEXT_WIDTH = 60


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--ids", metavar="FILE", required=True, help="one doc_id a line, in UTF-8; - for stdin")
    parser.add_argument("--ahead", action="store_true", help="also bar ids that the store does not hold yet")
    parser.add_argument("--run", metavar="RUN", action="append", help="the run in which you saw an id like FILE:ROW")
    parser.add_argument("--dry-run", action="store_true", help="list the rows, and change nothing")
    add_options(parser, Stored)
    add_config(parser)


def run(arguments: Namespace) -> None:
    store, ids = Store.existing(read_settings(arguments, Stored).store), _read_ids(arguments.ids)
    with waiting("Looking for them"):
        found = (search := Search(store)).find(ids, whole_ids(store, arguments.run or []), arguments.ahead)
    if arguments.dry_run:
        _list(found)
        if store.list(paths.ERASING):
            notice(UNFINISHED)
    elif len(found.unknown) < len(ids):
        _erase(store, found)
    for row in found.spared[:_MOST_SHOWN]:
        runs = ", ".join(row["run_ids"]) or "none"
        notice(
            f"The id {row['doc_id']!r} stands for another row in other runs ({runs}). It stays; --run would take it."
        )
    if found.unknown:
        hidden, first = search.redactor(), found.unknown[:_MOST_SHOWN]
        named = [repr(each) if hidden(each) == each else f"the one on line {ids[each]:,}" for each in first]
        shown = ", ".join([*named, *(["..."] if found.unknown[_MOST_SHOWN:] else [])])
        example = f" Its ids look like {found.example!r}; an audit's --id names their column." if found.example else ""
        raise InputError(
            f"The store does not know {len(found.unknown):,} of the {counted(len(ids), 'id')}: {shown}.{example}"
            " --ahead bars unknown ids from later audits."
        )


def _list(found: Found) -> None:
    print(f"Would erase {counted(len(found.rows), 'row')}.")
    rows = [
        (row["doc_id"], " ".join(row["run_ids"]), (row["text"] or row["image"] or "")[:_TEXT_WIDTH])
        for row in found.rows
    ]
    if rows:
        write_table(["doc_id", "runs", "text"], rows, sys.stdout)


def _erase(store: Store, found: Found) -> None:
    record_intent(store, found.erasure)
    try:
        finish_erasures(store)
    except Damaged as error:
        raise RunError(
            f"The rows are recorded as forgotten, but are not yet erased: {error} It then erases them."
        ) from error
    run_ids = found.erasure.run_rows
    print(f"Erased {counted(len(found.rows), 'row')} from {counted(len(run_ids), 'run')}.")
    listed = {file.path for run_id in run_ids if (each := newest_manifest(store, run_id)) for file in each.files}
    if lost := listed - {name for names in store.versions(*paths.folders_of(listed)).values() for name in names}:
        notice(f"Damaged files that could hold them were deleted, and these runs lack {len(lost):,} now. {REPAIR}")
    elif any(attempt.is_live() for attempt in read_attempts(store).values()):
        notice("An audit is at work on this store. It erases any of these rows that it still writes.")


def _read_ids(path: str) -> dict[str, int]:
    """Each with the number of its line."""
    try:
        text = (sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"The ids in {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The ids in {path} are not in UTF-8.") from None
    lines = (line.removesuffix("\r") for line in text.split("\n"))
    if not (ids := {line: number for number, line in enumerate(lines, 1) if line}):
        raise InputError(f"{path} has no ids. Write one on each line.")
    return ids
