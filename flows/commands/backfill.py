"""Audit a range of windows on one pool of workers, doing only what each still lacks. A window is chosen by {date} in
the corpus's path, or by --timestamp.
"""

import sys
from argparse import ArgumentParser, Namespace

from saliency_ops.basics.errors import RunError
from saliency_ops.flows.embedded import starting_prefect_api
from saliency_ops.flows.launch import check, launched
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.audit.outcomes import foresee, write_outcomes
from saliency_ops.tasks.pool.submission import is_remote, submit
from saliency_ops.tasks.runtime import Notices, writing_results
from saliency_ops.tasks.settings import BackfillSettings


def configure(parser: ArgumentParser) -> None:
    add_options(parser, BackfillSettings, without=["date"])
    add_config(parser)


def run(arguments: Namespace) -> None:
    settings = read_settings(arguments, BackfillSettings).settled()
    windows = settings.windows()
    if is_remote(settings):
        submit("backfill", settings, sys.stdout)
    elif settings.dry_run:
        resolved, _ = check(settings, windows, Notices())
        write_outcomes(outcomes := list(foresee(settings, resolved, windows)), sys.stdout)
        if count := sum(each.state == "failed" for each in outcomes):
            raise RunError(f"{count:,} of {len(outcomes):,} windows would fail.")
    else:
        _run_here(settings)


def _run_here(settings: BackfillSettings) -> None:
    with starting_prefect_api() as connect, launched(settings, settings.windows()) as launch:
        connect()
        from saliency_ops.flows.backfill import WindowsFailed, backfill, raise_fired, run_backfill
        from saliency_ops.flows.steps import run_launched

        try:
            outcomes = run_launched(backfill, run_backfill, settings, launch)
        except WindowsFailed as error:
            write_outcomes(error.outcomes, sys.stdout)
            raise
    with writing_results():
        write_outcomes(outcomes, sys.stdout)
    raise_fired(outcomes)
