"""What a backfill will cost in time and storage, from a timed audit of a small sample."""

from collections.abc import Sequence
from dataclasses import replace

from saliency_ops.basics.errors import first_line
from saliency_ops.tasks.audit.foresight import Foreseen
from saliency_ops.tasks.audit.nodes import on_workers_hardware
from saliency_ops.tasks.audit.outcomes import FAILURES
from saliency_ops.tasks.audit.work import new_pool
from saliency_ops.tasks.estimate.sample_audit import audit_sample
from saliency_ops.tasks.estimate.scaling import scaled
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Store


def estimate(settings: AuditSettings, windows: Sequence[Foreseen]) -> list[str]:
    """In words. The sample is from the largest window that has work left, and without one there is nothing to say."""
    if not (runs := [each.run for each in windows if each.run and (each.missing or not each.has_begun)]):
        return []
    run = max(runs, key=lambda each: each.plan.row_count)
    try:
        with new_pool(settings, run.resolved.gpu_count) as pool:
            if settings.address:
                run = replace(run, resolved=on_workers_hardware(pool.shape, run.resolved, settings.precision))
            cost = audit_sample(run, pool)
            room = pool.shape.room()
    except FAILURES as error:
        return [f"There is no estimate, since the audit of a sample failed: {first_line(error)}"]
    found = scaled(cost, windows, is_new_store=not Store.at(settings.store).exists())
    source = f"The estimate is from {counted(cost.run.plan.row_count, 'row')} of {run.plan.window}."
    return [found.described(0 if settings.workers == 0 else room), source]
