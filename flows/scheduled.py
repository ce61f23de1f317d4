"""The flow that a schedule fires, and its deployment."""

import sys
from collections.abc import Sequence
from io import StringIO
from typing import Any

from prefect import State, flow, runtime
from prefect.client.orchestration import get_client
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.states import Completed
from prefect.types.entrypoint import EntrypointType

from saliency_ops.basics.errors import Alert, InputError, RunError, first_line
from saliency_ops.flows.artifacts import show_text
from saliency_ops.flows.audit import summarise
from saliency_ops.flows.backfill import WindowsFailed, raise_fired, run_backfill
from saliency_ops.flows.launch import launched
from saliency_ops.flows.steps import step
from saliency_ops.tasks.audit.outcomes import Outcome
from saliency_ops.tasks.pool.submission import is_remote, submit
from saliency_ops.tasks.runtime import NO_TELEMETRY, notice, turn_off_telemetry
from saliency_ops.tasks.settings import BackfillSettings, NoData, ScheduleSettings


@flow(name="saliency-scheduled-audit", persist_result=False)
def scheduled_audit(config: dict[str, Any], date: str | None = None) -> State:
    """Audits the window of the time for which this run was scheduled, however late it starts, or the window `date`."""
    turn_off_telemetry()
    settings = ScheduleSettings.model_validate(config).backfill(runtime.flow_run.scheduled_start_time, date)
    try:
        _audit(settings)
    except NoData as error:
        notice(str(error))
        show_text("Windows", str(error))
        return Completed(name="NoData", message=str(error))
    except Alert as alert:
        notice(str(alert))
        return Completed(name="Alerted", message=str(alert))
    except Exception as error:
        notice(f"The run for {settings.to} ended with: {first_line(error)}")
        raise
    return Completed(message=f"Audited {settings.to}.")


def _audit(settings: BackfillSettings) -> None:
    if is_remote(settings):
        submit("backfill", settings, text := StringIO())
        show_text("Windows", text.getvalue())
        sys.stdout.write(text.getvalue())
        return
    with launched(settings, settings.windows()) as launch:
        outcomes: Sequence[Outcome] = []
        try:
            outcomes = run_backfill(settings, launch)
        except WindowsFailed as error:
            outcomes = error.outcomes
            raise
        finally:
            for each in outcomes:
                if each.state == "done":
                    step(summarise)(settings.store, each.run_id)
    for problem in (problem for each in outcomes for problem in each.undelivered):
        raise RunError(problem)  # no one sees this run's exit status
    raise_fired(outcomes)
    if outcomes[-1].state == "no data":
        raise NoData(f"The window {outcomes[-1].window} has no data.")


def deployment(name: str, settings: ScheduleSettings, **options: Any) -> RunnerDeployment:
    try:
        schedule = Cron(settings.cron, timezone=settings.timezone, slug="audit")
    except ValueError:
        fields = "the minute (0-59), hour (0-23), day, month and weekday"
        raise InputError(f'cron cannot be {settings.cron!r}. Write {fields}, as in "0 2 * * *".') from None
    return RunnerDeployment.from_flow(
        scheduled_audit,
        name,
        schedules=[schedule],
        parameters={"config": settings.model_dump(mode="json", exclude_defaults=True)},
        entrypoint_type=EntrypointType.MODULE_PATH,  # the package is installed wherever a run starts
        **options,
    )


def deploy(name: str, settings: ScheduleSettings, work_pool: str) -> None:
    """One run at a time, since those that were missed all start at once."""
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(work_pool)
        except ObjectNotFound:
            raise InputError(f"The Prefect server has no work pool {work_pool!r}.") from None
    options = {"work_pool_name": work_pool, "job_variables": {"env": NO_TELEMETRY}, "concurrency_limit": 1}
    deployment(name, settings, **options).apply()
