"""Say what changed between two runs, ranges of windows or models, beyond sampling noise. Drift, which includes a
fall in accuracy, gives exit status 3. Each side is a run id or its start, RUN..RUN, the name of an audit or model,
or [NAME@]DATE[..DATE].
"""

import os
import sys
from argparse import ArgumentParser, Namespace

import duckdb

from saliency_ops.basics.errors import Alert, InputError, RunError, first_line
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.compare import Comparison, Criteria, compare, headline
from saliency_ops.tasks.compare.runs import StoredRun, stored_runs
from saliency_ops.tasks.compare.selection import select_runs
from saliency_ops.tasks.compare.writing import masked_words, write_json, write_text
from saliency_ops.tasks.runtime import notice, printable, waiting, writing_results
from saliency_ops.tasks.settings import Stored
from saliency_ops.tasks.sharing.masking import masked
from saliency_ops.tasks.store import REPAIR, Store, connect

_CRITERIA = {
    "alpha": ("P", "the chance of an alert where nothing changed"),
    "min_effect": ("SIZE", "the least change that counts, in standard deviations per document"),
    "min_docs": ("N", "name no word that is in fewer of a class's documents on both sides"),
    "top": ("N", "the length of each list of words or documents"),
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", metavar="BASELINE_RUN", help="what to compare with, such as 2026-03-01..2026-03-07")
    parser.add_argument("run", metavar="RUN", help="what may have changed")
    add_options(parser, Stored)
    add_config(parser)
    parser.add_argument("--format", choices=["table", "json"], default="table", help="json is one object")
    parser.add_argument("--name", metavar="AUDIT", help="look only among this audit's runs")
    parser.add_argument(
        "--explainer", metavar="SPEC", action="append", help="may be repeated (default: all that the runs share)"
    )
    for name, (metavar, summary) in _CRITERIA.items():
        flag, default = f"--{name.replace('_', '-')}", getattr(Criteria, name)
        parser.add_argument(
            flag, metavar=metavar, type=type(default), default=default, help=f"{summary} (default: {default})"
        )
    parser.add_argument("--no-alert", action="store_true", help="exit with status 0 even on drift")
    parser.add_argument(
        "--notify", metavar="TYPE/NAME", action="append", default=[], help="a Prefect block that sends the alert"
    )


def run(arguments: Namespace) -> None:
    store = read_settings(arguments, Stored).store
    criteria = Criteria(**{name: getattr(arguments, name) for name in _CRITERIA})
    if arguments.notify:
        _check_blocks(arguments)
    with connect(store, superseded=True) as views, waiting("Comparing"):
        try:
            runs = stored_runs(views)
            baseline, new = (select_runs(runs, typed, arguments.name) for typed in (arguments.baseline, arguments.run))
            found = compare(views, baseline, new, criteria, arguments.explainer or ())
            shown = masked_words(views, found)
        except duckdb.Error as error:
            raise RunError(f"The runs could not be read: {first_line(error)}\n{REPAIR}") from error
    for note in found.notes:
        notice(masked(note))
    with writing_results():
        if arguments.format == "json":
            write_json(found, sys.stdout)
        else:
            write_text(shown, sys.stdout)
    if found.has_drifted and not arguments.no_alert:
        if os.environ.get("PREFECT_API_URL"):
            _announce(shown, runs[new[-1]], store, arguments.notify)
        raise Alert(printable(headline(shown)))


def _check_blocks(arguments: Namespace) -> None:
    if arguments.no_alert:
        raise InputError("--notify sends the alert, and --no-alert turns it off. Pass one of them.")
    if not os.environ.get("PREFECT_API_URL"):
        raise InputError("--notify needs the Prefect server that has the block. Set PREFECT_API_URL.")
    from saliency_ops.flows.embedded import prefect_api

    with prefect_api():
        from saliency_ops.flows.notifications import load_block

        for name in arguments.notify:
            load_block(name)


def _announce(found: Comparison, last: StoredRun, store: str, blocks: list[str]) -> None:
    """Drift stays the exit status, whatever becomes of the messages."""
    from saliency_ops.flows.notifications import EVENTS, send
    from saliency_ops.tasks.alerts.messages import Origin
    from saliency_ops.tasks.alerts.rules import drift_findings

    origin = Origin(last.run_id, last.audit, last.model, None, str(Store.at(store)))
    for recipient in [EVENTS, *blocks]:
        try:
            send(recipient, origin, list(drift_findings(found)))
        except RunError as error:
            notice(str(error))
