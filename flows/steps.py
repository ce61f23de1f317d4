from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def step(function: Callable[P, R]) -> Callable[P, R]:
    """Run a function as a Prefect task.

    The store is the only cache. The arguments travel in a closure, since Prefect would walk through every one of them.
    """

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        results = []
        name = function.__name__.replace("_", "-")
        as_task = task(name=name, cache_policy=NO_CACHE, persist_result=False)
        as_task(lambda: results.append(function(*args, **kwargs)))()
        return results[0]

    return run
