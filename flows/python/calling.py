"""`audit`: the flow of `saliency audit`, in a process that has other work before and after it."""

import threading
import warnings
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from saliency_ops.flows.embedded import guest_prefect_api
from saliency_ops.flows.python.options import HeldSettings, is_name, paths_in, read_options
from saliency_ops.flows.python.result import AuditRun
from saliency_ops.tasks.pool.cluster import is_connected
from saliency_ops.tasks.runtime.privacy import without_telemetry
from saliency_ops.tasks.runtime.processes import unfrozen
from saliency_ops.tasks.store import Store

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.outcomes import Outcome

_ONE_AT_A_TIME = threading.Lock()  # Ray's connection and the environment belong to the whole process


def audit(corpus: Any = None, model: Any = None, *, tokenizer: Any = None, **options: Any) -> AuditRun:
    """Explain a whole corpus, store the results, and return the run. The same call again does only what is missing.

    `corpus` is a DataFrame, a `datasets` Dataset, an Arrow table, a list of texts, pairs or dicts, or one or more
    paths. `model` and `tokenizer` are names, folders or loaded objects, which are left as they were. The options are
    those of `saliency audit`, such as `text="review"`, `keep=["country"]` and `store="saliency-store"`.
    """
    paths = paths_in(corpus)
    is_held = corpus is not None and paths is None
    settings = read_options(options, paths, model, tokenizer, is_held)
    with _ONE_AT_A_TIME, without_telemetry(), unfrozen(), ExitStack() as copies:
        if settings.address is None and settings.workers != 0 and is_connected():
            settings = settings.model_copy(update={"address": "auto"})
        if is_held:
            from saliency_ops.flows.python.rows import held_rows

            settings = copies.enter_context(held_rows(corpus, settings))
        if not all(each is None or is_name(each) for each in (model, tokenizer)):
            from saliency_ops.flows.python.models import held_model

            settings = copies.enter_context(held_model(model, tokenizer, settings))
        _, outcome = _run_flow(settings)
    run = AuditRun(outcome.run_id, str(Store.at(settings.store)), outcome.report or None, outcome.alerts)
    if run.alerts:
        heading = f"Run {run.run_id}. {outcome.detail} The view `alerts` has all the findings."
        warnings.warn("\n".join([heading, *run.alerts]), stacklevel=2)
    return run


def _run_flow(settings: HeldSettings) -> tuple[str, "Outcome"]:
    with guest_prefect_api() as connect:
        from saliency_ops.flows.launch import launched

        with launched(settings) as launch:
            connect()
            from saliency_ops.flows.audit import audit, run_audit
            from saliency_ops.flows.steps import run_launched

            return run_launched(audit, run_audit, settings, launch)
