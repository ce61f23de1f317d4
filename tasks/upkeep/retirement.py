"""Take runs, or their token scores, out of the views. Each is one new manifest, and deletes no data."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops.errors import InputError
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import REASONS, Manifest, StoredFile, append_manifest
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
        and any(map(_has_tokens, manifest.files))
        and not inventory.is_live(run_id)
    ]


def expire(store: Store, run_id: str) -> None:
    def build(earlier: Manifest | None) -> Manifest | None:
        if earlier is None or earlier.is_retired:
            return None
        shards = defaultdict[tuple[str, str | None], list[str]](list)
        for file in filter(_has_tokens, earlier.files):
            shards[file.path.rpartition("/scores/")[0], file.explainer].append(file.path)
        files = [file for file in earlier.files if not _has_tokens(file)]
        for (folder, explainer), paths in shards.items():
            publish_reasons(store, path := f"{folder}/{REASONS}", paths)
            files.append(StoredFile(table="scores", path=path, explainer=explainer).measured(store))
        facts = earlier.run.model_copy(update={"has_tokens": False})
        return Manifest(run=facts, files=sorted(files, key=lambda file: file.path))

    append_manifest(store, run_id, build)


def publish_reasons(store: Store, path: str, scores: Iterable[str]) -> None:
    rows = [store.read_table(each, where=pc.field("reason").is_valid()) for each in scores]
    store.publish_table(path, pa.concat_tables(rows), replace=True)


def _has_tokens(file: StoredFile) -> bool:
    return file.table == "scores" and not file.path.endswith(REASONS)
