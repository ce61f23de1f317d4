"""Explain every text of a corpus, play the games on a sample, and store it all. Run it again to resume."""

import sys
from argparse import ArgumentParser, Namespace

from saliency_ops.basics.errors import Alert
from saliency_ops.flows.embedded import starting_prefect_api
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.pool.submission import is_remote, submit
from saliency_ops.tasks.runtime import writing_results
from saliency_ops.tasks.runtime.processes import uncollected
from saliency_ops.tasks.settings import AuditSettings


def configure(parser: ArgumentParser) -> None:
    add_options(parser, AuditSettings)
    add_config(parser)


def run(arguments: Namespace) -> None:
    settings = read_settings(arguments, AuditSettings).settled()
    if is_remote(settings):
        submit("audit", settings, sys.stdout)
        return
    with starting_prefect_api() as connect:
        with uncollected():
            from saliency_ops.flows.launch import launched

        with launched(settings) as launch:
            connect()
            from saliency_ops.flows.audit import audit, run_audit
            from saliency_ops.flows.steps import run_launched

            summary, outcome = run_launched(audit, run_audit, settings, launch)
    with writing_results():
        print(summary, end="")
    if outcome.alerts:
        raise Alert("\n".join([f"{outcome.detail} The view `alerts` has all the findings.", *outcome.alerts]))
