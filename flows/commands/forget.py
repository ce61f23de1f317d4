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
    add_options(parser, Stored)
    add_config(parser)


def run(arguments: Namespace) -> None:
    from saliency_ops.tasks.upkeep.forgetting import forget

    store, ids = Store.existing(read_settings(arguments, Stored).store), _read_ids(arguments.ids)
    with waiting("Erasing"):
        forgotten = forget(store, ids)
    print(f"Erased {counted(forgotten.row_count, 'row')} from {counted(len(forgotten.run_ids), 'run')}.")
    if unmatched := forgotten.unmatched:
        shown = ", ".join(map(repr, unmatched[:_MOST_SHOWN])) + ", ..." * (len(unmatched) > _MOST_SHOWN)
        notice(f"No stored document has {counted(len(unmatched), 'id')} of the {len(ids):,}: {shown}.")
    if forgotten.is_audit_running:
        notice("An audit is at work on this store, and may write them again. Run this once more when it has ended.")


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
