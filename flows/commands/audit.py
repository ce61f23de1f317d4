"""Explain every text of a corpus, play the games on a sample, and store it all. Run it again to resume."""

import sys
from argparse import ArgumentParser, Namespace

from saliency_ops.errors import Alert
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.terminal import writing_results


def configure(parser: ArgumentParser) -> None:
    add_options(parser, AuditSettings)
    add_config(parser)


def run(arguments: Namespace) -> None:
    from saliency_ops.tasks.pool.submission import is_remote, submit
    from saliency_ops.tasks.protocols import with_protocol

    settings = with_protocol(read_settings(arguments, AuditSettings))
    if window := settings.chosen_window():
        settings = settings.of_window(window)  # "today" must mean one day, however long the audit takes
    if is_remote(settings):
        submit("audit", settings, sys.stdout)
    else:
        _run_here(settings)


def _run_here(settings: AuditSettings) -> None:
    from saliency_ops.flows.embedded import starting_prefect_api
    from saliency_ops.tasks.checks import check_audit

    with starting_prefect_api() as connect:
        checked = check_audit(settings)
        from saliency_ops.tasks.work import warming_up

        with warming_up(settings, checked.gpu_count):
            connect()
            from saliency_ops.flows.audit import audit

            summary, fired = audit(settings, checked)
    with writing_results():
        print(summary, end="")
    if fired.findings:
        raise Alert("\n".join([f"{fired} The view `alerts` has all the findings.", *fired.lines()]))
