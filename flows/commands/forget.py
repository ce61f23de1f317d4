"""Erase documents from every table of a store, and keep later audits from storing them again. It cannot be undone."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from saliency_ops.errors import InputError
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.settings import Stored
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.terminal import counted, notice, waiting

_MOST_SHOWN = 3


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--ids", metavar="FILE", required=True, help="one doc_id a line, in UTF-8; - for stdin")
    parser.add_argument("--ahead", action="store_true", help="also bar ids that the store does not hold yet")
    parser.add_argument("--dry-run", action="store_true", help="only count the rows")
    add_options(parser, Stored)
    add_config(parser)


def run(arguments: Namespace) -> None:
    from saliency_ops.tasks.upkeep.forgetting import find, forget

    store, ids = Store.existing(read_settings(arguments, Stored).store), _read_ids(arguments.ids)
    with waiting("Looking for them"):
        found = find(store, ids)
    unknown = [] if arguments.ahead else found.unknown
    if arguments.dry_run:
        print(f"Would erase {counted(len(found.rows), 'row')}.")
    elif known := set(ids).difference(unknown):
        with waiting("Erasing"):
            forgotten = forget(store, known, found.rows)
        print(f"Erased {counted(forgotten.row_count, 'row')} from {counted(len(forgotten.run_ids), 'run')}.")
        if forgotten.is_audit_running:
            notice("An audit is at work on this store, and may write them again. Run this once more when it has ended.")
    if unknown:
        shown = ", ".join(map(repr, unknown[:_MOST_SHOWN])) + ", ..." * (len(unknown) > _MOST_SHOWN)
        example = f" Its ids look like {found.example!r}; an audit's --id names their column." * bool(found.example)
        raise InputError(
            f"The store does not know {len(unknown):,} of the {counted(len(ids), 'id')}: {shown}.{example}"
            " --ahead bars unknown ids from later audits."
        )


def _read_ids(path: str) -> list[str]:
    try:
        text = (sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"The ids in {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The ids in {path} are not in UTF-8.") from None
    if not (ids := list(dict.fromkeys(filter(None, (line.removesuffix("\r") for line in text.split("\n")))))):
        raise InputError(f"{path} has no ids. Write one on each line.")
    return ids
