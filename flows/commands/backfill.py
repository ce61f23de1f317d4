"""Audit a range of windows on one pool of workers, doing only what each still lacks. A window is chosen by {date} in
the corpus's path, or by --timestamp.
"""

import sys
from argparse import ArgumentParser, Namespace

from saliency_ops.basics.errors import RunError
from saliency_ops.flows.embedded import starting_prefect_api
from saliency_ops.flows.launch import check, launched
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.audit.foresight import foresee
from saliency_ops.tasks.audit.outcomes import write_outcomes
from saliency_ops.tasks.estimate import estimate
from saliency_ops.tasks.pool.submission import is_remote, submit
from saliency_ops.tasks.runtime import Notices, notice, writing_results
from saliency_ops.tasks.settings import BackfillSettings


def configure(parser: ArgumentParser) -> None:
    add_options(parser, BackfillSettings, without=["date"])
    add_config(parser)


def run(arguments: Namespace) -> None:
    settings = read_settings(arguments, BackfillSettings).settled()
    settings.windows()  # a wrong range is refused before a job is submitted
    if is_remote(settings):
        submit("backfill", settings, sys.stdout)
    elif settings.dry_run:
        _dry_run(settings)
    else:
        _run_here(settings)


def _dry_run(settings: BackfillSettings) -> None:
    resolved, _ = check(settings, settings.windows(), Notices())
    windows = list(foresee(settings, resolved, settings.windows(), settings.workers or 1))
    with writing_results():
        write_outcomes([each.outcome for each in windows], sys.stdout)
    for line in estimate(settings, windows):
        notice(line)
    if count := sum(each.outcome.state == "failed" for each in windows):
        raise RunError(f"{count:,} of {len(windows):,} windows would fail.")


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
