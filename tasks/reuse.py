"""Which of a new run's rows an earlier run of its window has explained already."""

import pyarrow as pa

from saliency_ops import sql
from saliency_ops.tasks.plan import Plan, Run
from saliency_ops.tasks.store.manifest import StoredFile, draft
from saliency_ops.tasks.store.query import open_views

_MOST_DONORS = 3
_GROUP_ROWS = 1 << 16


def find_reusable(run: Run) -> int:
    """Store where each such row lies, for the workers to copy. Returns how many there are."""
    store, donors = run.store, _donors(run)
    if not donors or store.has(run.reuse):
        return 0
    parts = [
        {"run_id": plan.run_id, "age": age, "shard_size": plan.shard_size, "part_id": part.part_id, "first_row": first}
        for age, plan in enumerate([run.plan, *donors])
        for part, first in plan.placed_parts()
    ]
    files = [StoredFile(table="corpus", path=store.part(str(part["part_id"]))) for part in parts]
    with open_views(store, [draft(run.plan.run_id, files)]) as views:
        views.register("parts", pa.Table.from_pylist(parts))
        found = views.sql(sql.read("stages/reusable_rows")).to_arrow_table()
    store.publish_table(run.reuse, found, row_group_size=_GROUP_ROWS)
    return len(found["row_index"].unique())


def _donors(run: Run) -> list[Plan]:
    """The newest first. Even an unfinished one may have finished shards."""
    if run.series is None:
        return []
    others = {path.rpartition("/")[2] for path in run.store.list(run.series.members)} - {run.plan.run_id}
    plans = run.store.read_records((f"{run.store.run(other)}/plan.json" for other in others), Plan).values()
    fitting = [
        plan
        for plan in sorted(plans, key=lambda plan: plan.created_at, reverse=True)
        if plan.basis == run.plan.basis
        and plan.labels.agrees_with(run.plan.labels)
        and run.store.list(f"{run.store.run(plan.run_id)}/documents")
        and all(run.store.has(run.store.part(part.part_id)) for part in plan.parts)
    ]
    return fitting[:_MOST_DONORS]
