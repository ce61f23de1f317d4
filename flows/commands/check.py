"""Audit a candidate and the current model on the same rows, and say: ship, do not ship, or too few rows to tell.
"Do not ship" gives exit status 3.
"""

import sys
from argparse import ArgumentParser, Namespace

from saliency_ops.basics.errors import Alert
from saliency_ops.flows.embedded import starting_prefect_api
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.pool.submission import is_remote, submit
from saliency_ops.tasks.runtime import notice, writing_results
from saliency_ops.tasks.runtime.processes import uncollected
from saliency_ops.tasks.settings import Alerting
from saliency_ops.tasks.settings.checking import CheckSettings


def configure(parser: ArgumentParser) -> None:
    add_options(parser, CheckSettings)
    add_config(parser)


def run(arguments: Namespace) -> None:
    settings = read_settings(arguments, CheckSettings).settled()
    settings.check_files()
    if vars(arguments).keys() & Alerting.model_fields.keys():
        notice("A check raises no alerts, so --alert, --watch, --baseline and --notify have no effect.")
    if is_remote(settings):
        # A report in the job's own folder would be lost.
        submit("check", settings.model_copy(update={"no_report": settings.no_report or not settings.html}), sys.stdout)
        return
    with starting_prefect_api() as connect:
        with uncollected():
            from saliency_ops.flows.launch import launched

        with launched(settings.of_current()) as launch:
            connect()
            from saliency_ops.flows.check import check, run_check
            from saliency_ops.flows.steps import run_launched
            from saliency_ops.tasks.gate.judging import REFUSE, SHIP
            from saliency_ops.tasks.gate.reasons import Wording

            summary, found = run_launched(check, run_check, settings, launch)
    with writing_results():
        print(summary, end="")
    if found.verdict == REFUSE or (settings.strict and found.verdict != SHIP):
        raise Alert(Wording(found).headline())
