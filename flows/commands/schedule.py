"""Register a Prefect deployment that audits each new window, and serve it until stopped. The file holds the options
of `saliency audit` as keys, with cron, and perhaps lag and lookback.
"""

import os
import re
from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime
from pathlib import Path

from saliency_ops.basics.errors import InputError
from saliency_ops.flows.options import read_settings
from saliency_ops.tasks.runtime import notice
from saliency_ops.tasks.settings import ScheduleSettings

_DEFAULT_PORT = 4200


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG.toml")
    parser.add_argument("--work-pool", metavar="NAME", help="deploy to this work pool of PREFECT_API_URL, and exit")
    parser.add_argument(
        "--port", metavar="N", type=int, help=f"of the local server, without PREFECT_API_URL (default: {_DEFAULT_PORT})"
    )


def run(arguments: Namespace) -> None:
    from saliency_ops.flows.embedded import lasting_prefect_api, prefect_api
    from saliency_ops.tasks.alerts.specs import parse_rules
    from saliency_ops.tasks.audit.checks import check_schedule

    settings = read_settings(arguments, ScheduleSettings).settled()
    parse_rules(settings)
    _check_cron(settings.cron)
    has_server = bool(os.environ.get("PREFECT_API_URL"))
    if arguments.work_pool and not has_server:
        raise InputError("--work-pool needs the server that has the pool. Name it in PREFECT_API_URL.")
    if arguments.port is not None and (has_server or not 0 < arguments.port < 1 << 16):
        raise InputError("--port is from 1 to 65535, and only for the local server that runs without PREFECT_API_URL.")
    check_schedule(settings, datetime.now(UTC), is_deployed=bool(arguments.work_pool))
    name = re.sub(r"[/%&<>\s]+", "-", settings.name or Path(arguments.config).stem)
    with prefect_api() if has_server else lasting_prefect_api(arguments.port or _DEFAULT_PORT):
        from saliency_ops.flows.scheduled import deploy, scheduled_audit

        _check_blocks(settings, has_server)
        about = f"{scheduled_audit.name}/{name}, at {settings.cron!r} in {settings.timezone}"
        if arguments.work_pool:
            deploy(name, settings, arguments.work_pool)
            print(f"Deployed {about}, to the work pool {arguments.work_pool}.")
        else:
            _serve(name, settings, about)


def _check_cron(cron: str) -> None:
    """With the parser that Prefect has a copy of. Prefect itself cannot be imported until its server is chosen."""
    from croniter import CroniterError, croniter

    advice = 'Write the minute (0-59), hour (0-23), day, month and weekday, as in "0 2 * * *".'
    is_random = "r" in cron.lower().split()  # croniter's own extension, which Prefect refuses
    if is_random or not croniter.is_valid(cron):
        raise InputError(f"cron cannot be {cron!r}. {advice}")
    try:
        croniter(cron).get_next()
    except CroniterError:
        raise InputError(f"cron cannot be {cron!r}, since no date matches it. {advice}") from None


def _check_blocks(settings: ScheduleSettings, has_server: bool) -> None:
    """A block can be made on the local server only while that runs."""
    from saliency_ops.flows.alerts import check_blocks

    try:
        check_blocks(settings)
    except InputError as error:
        if has_server:
            raise
        notice(f"{error} Runs will fail until that is mended; this server's UI can make blocks.")


def _serve(name: str, settings: ScheduleSettings, about: str) -> None:
    """The schedule is not paused at the end, so that the runs which fall due meanwhile start with the next call."""
    import asyncio

    from prefect.runner import Runner

    from saliency_ops.flows.scheduled import deployment
    from saliency_ops.tasks.runtime.janitor import children_adopted

    runner = Runner(name=name, pause_on_shutdown=False, limit=1)
    runner.add_deployment(deployment(name, settings))
    notice(f"Serving {about}. Ctrl-C stops it.")
    with children_adopted():
        asyncio.run(runner.start())
