"""Explain every text of a corpus, play the games on a sample, and store it all. Run it again to resume."""

import sys
from argparse import ArgumentParser, Namespace

from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.settings import AuditSettings


def configure(parser: ArgumentParser) -> None:
    add_options(parser, AuditSettings)
    add_config(parser)


def run(arguments: Namespace) -> None:
    from saliency_ops.flows.embedded import prefect_api
    from saliency_ops.tasks.checks import check_audit
    from saliency_ops.tasks.protocols import with_protocol
    from saliency_ops.tasks.summary import write_summary

    settings = with_protocol(read_settings(arguments, AuditSettings))
    checked = check_audit(settings)
    with prefect_api():
        from saliency_ops.flows.audit import audit

        run_id = audit(settings, checked)
    write_summary(settings.store, run_id, sys.stdout)
