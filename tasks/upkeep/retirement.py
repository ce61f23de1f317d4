"""Take runs, or their token scores, out of the views. Each is one new manifest, and deletes no data."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.audit.stages.sums import publish_reasons
from saliency_ops.tasks.store import Manifest, Store, StoredFile, amend_manifest, paths
from saliency_ops.tasks.store.manifest import append_manifest, with_checksums
from saliency_ops.tasks.store.schemas import EXPIRING
from saliency_ops.tasks.upkeep.inventory import Inventory


def to_retire(inventory: Inventory, named: Collection[str]) -> list[str]:
    for run_id in filter(inventory.is_live, named):
        raise InputError(f"An audit is working on run {run_id}. Stop it, or wait for its end.")
    superseded = {run_id for run_id, plan in inventory.plans.items() if inventory.is_superseded(plan)}
    return [
        run_id
        for run_id, manifest in inventory.manifests.items()
        if (run_id in named or run_id in superseded) and not (manifest.is_retired or inventory.is_live(run_id))
    ]


def retire(store: Store, run_id: str) -> None:
    append_manifest(store, run_id, lambda earlier: earlier and Manifest(run=earlier.run, files=[], is_retired=True))


def to_expire(inventory: Inventory, before: datetime) -> list[str]:
    """A window's run is as old as its data."""
    return [
        run_id
        for run_id, manifest in inventory.manifests.items()
        if (manifest.run.window_end or manifest.run.created_at) < before
        and any(map(_can_expire, manifest.files))
        and not inventory.is_live(run_id)
    ]


def expire(store: Store, run_id: str) -> None:
    def without_tokens(manifest: Manifest) -> Manifest:
        shards = defaultdict[tuple[str, str, str | None], list[str]](list)
        for file in filter(_can_expire, manifest.files):
            shards[paths.Results.holding(file.path).reasons, file.table, file.explainer].append(file.path)
        for (path, *_), names in shards.items():
            publish_reasons(store, path, names)
        reasons = [StoredFile(table=table, path=path, explainer=explainer) for path, table, explainer in shards]
        files = [file for file in manifest.files if not _can_expire(file)] + with_checksums(store, run_id, reasons)
        return Manifest(run=manifest.run.model_copy(update={"has_tokens": False}), files=files)

    amend_manifest(store, run_id, without_tokens)


def _can_expire(file: StoredFile) -> bool:
    return file.table in EXPIRING and not paths.is_reasons(file.path)
