"""Our functions as Prefect's tasks and flows."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, flow, task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import opaque

from saliency_ops.flows.launch import Launch
from saliency_ops.tasks.settings import AuditSettings

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound=AuditSettings)


def step(function: Callable[P, R], name: str | None = None) -> Callable[P, R]:
    """Run a function as a Prefect task. The store is the only cache, and Prefect does not look into the arguments."""
    as_task: Any = task(
        function, name=name or function.__name__.replace("_", "-"), cache_policy=NO_CACHE, persist_result=False
    )  # type: ignore[call-overload]

    def run(*arguments: P.args, **options: P.kwargs) -> R:
        result: R = as_task(*map(opaque, arguments), **{key: opaque(each) for key, each in options.items()})
        return result

    return run


def run_launched(public: Flow[..., R], body: Callable[[S, Launch], R], settings: S, launch: Launch) -> R:
    """Record a run of the public flow, but on workers that the command started while Prefect was still starting."""

    @flow(name=public.name, persist_result=False)
    def launched_flow(settings: Any) -> Any:
        return body(real, launch)

    real = settings  # Prefect keeps a flow's parameters, and --where may spell out what --redact hides
    result: R = launched_flow(settings.recordable())
    return result
