"""Audit a range of windows on one pool of workers, doing only what each still lacks. A window is chosen by {date} in
the corpus's path, or by --timestamp.
"""

import sys
from argparse import ArgumentParser, Namespace

from saliency_ops.errors import RunError
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.settings import BackfillSettings
from saliency_ops.tasks.terminal import writing_results


def configure(parser: ArgumentParser) -> None:
    add_options(parser, BackfillSettings, without=["date"])
    add_config(parser)


def run(arguments: Namespace) -> None:
    from saliency_ops.tasks.pool.submission import is_remote, submit
    from saliency_ops.tasks.protocols import with_protocol

    settings = with_protocol(read_settings(arguments, BackfillSettings))
    settings.windows()
    if is_remote(settings):
        submit("backfill", settings, sys.stdout)
    elif settings.dry_run:
        _foresee(settings)
    else:
        _run_here(settings)


def _foresee(settings: BackfillSettings) -> None:
    from saliency_ops.tasks.checks import check_audit
    from saliency_ops.tasks.outcomes import foresee, write_outcomes

    checked = check_audit(settings, settings.windows())
    write_outcomes(outcomes := list(foresee(settings, checked, settings.windows())), sys.stdout)
    if count := sum(each.state == "failed" for each in outcomes):
        raise RunError(f"{count:,} of {len(outcomes):,} windows would fail.")


def _run_here(settings: BackfillSettings) -> None:
    from saliency_ops.flows.embedded import starting_prefect_api
    from saliency_ops.tasks.checks import check_audit
    from saliency_ops.tasks.outcomes import raise_fired, write_outcomes

    with starting_prefect_api() as connect:
        checked = check_audit(settings, settings.windows())
        from saliency_ops.tasks.work import warming_up

        with warming_up(settings, checked.gpu_count):
            connect()
            from saliency_ops.flows.backfill import WindowsFailed, backfill

            try:
                outcomes = backfill(settings, checked)
            except WindowsFailed as error:
                write_outcomes(error.outcomes, sys.stdout)
                raise
    with writing_results():
        write_outcomes(outcomes, sys.stdout)
    raise_fired(outcomes)
